#!/usr/bin/env bash
# Installs the packed tarball outside the checkout, and runs the main job in Node and in a Vite build.
set -euo pipefail
package=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$work"
npm pack --silent "$package"
echo '{"type": "module"}' >package.json
npm install --silent ./jsofar-*.tgz
[ "$(ls node_modules)" = jsofar ]
cp "$package"/test/installed/{index.html,main.js} .
node "$package/test/installed/check.js"
