#!/usr/bin/env bash
# Runs the main job in a fresh environment outside the checkout: from the wheel, the sdist and the last commit.
set -euo pipefail
root=$(cd "$(dirname "$0")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export MATURIN_PEP517_ARGS="--profile dev"

(cd "$root/bindings/python" && maturin build --profile dev --locked --quiet --out "$work" && maturin sdist --out "$work")
cd "$work"
for source in "$work"/*-cp310-abi3-*.whl "$work"/*.tar.gz "git+file://$root#subdirectory=bindings/python"; do
  python3 -m venv --clear fresh
  fresh/bin/pip install -q --no-cache-dir "$source"
  for outcome in "document:run 'write_document'" "truncated:refused: ARGUMENTS_NOT_JSON"; do
    fresh/bin/python "$root/bindings/python/examples/show_call.py" <"$root/examples/recordings/${outcome%%:*}.sse" | grep "^${outcome#*:}"
  done
done
