#!/usr/bin/env bash
# Runs the main job in a fresh environment outside the checkout, installed from each source that is
# named: `wheel`, `sdist` or `commit` (the last one). With no argument, from all three.
set -euo pipefail
root=$(cd "$(dirname "$0")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
[ $# -gt 0 ] || set -- wheel sdist commit

for source in "$@"; do
  cd "$root/bindings/python"
  case $source in
    wheel)
      maturin build --profile dev --locked --quiet --out "$work"
      package=("$work"/*-cp310-abi3-*.whl)
      ;;
    sdist)
      maturin sdist --out "$work"
      package=("$work"/*.tar.gz)
      ;;
    commit) package=("git+file://$root#subdirectory=bindings/python") ;;
    *) echo "no such source: $source" >&2 && exit 2 ;;
  esac
  cd "$work"
  python3 -m venv --clear fresh
  fresh/bin/pip install -q --no-cache-dir "${package[@]}"
  for outcome in "document:run 'write_document'" "truncated:refused: ARGUMENTS_NOT_JSON"; do
    fresh/bin/python "$root/bindings/python/examples/show_call.py" <"$root/examples/recordings/${outcome%%:*}.sse" | grep "^${outcome#*:}"
  done
done
