#!/usr/bin/env bash
# Builds and serves a Next.js app that uses the tarball on the server, at the edge and in the browser.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$work"
cp -r "$here/app" "$here/../installed/main.js" .
echo '{"type": "module"}' >package.json
npm install --silent --no-audit next react react-dom "$1"
export NEXT_TELEMETRY_DISABLED=1
npx next build
node "$here/check.js"
