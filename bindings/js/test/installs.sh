#!/usr/bin/env bash
# Installs the package outside the checkout, and runs the main job in Node and in a Vite build. The argument is a
# tarball, which is installed without Rust, or a git URL for pnpm. With none, it packs the checkout.
set -euo pipefail
package=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=.ci/steps.sh
source "$package/../../.ci/steps.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$work"
[ $# -gt 0 ] || { npm pack --silent "$package" && set -- ./jsofar-*.tgz; }
echo '{"type": "module"}' >package.json
if [[ $1 = git+* ]]; then
  npx --yes pnpm@10 add --allow-build="jsofar@$1" "$1"
else
  without_rust npm install --silent "$1"
fi
[ "$(ls node_modules)" = jsofar ]
cp "$package"/test/installed/{index.html,main.js} .
without_rust node "$package/test/installed/check.js"
