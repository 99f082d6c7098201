#!/usr/bin/env bash
# Runs the main job in a fresh environment outside the checkout. The argument is a folder of wheels, from which
# it is installed without Rust; `debug`, to build such a wheel first; or anything else that pip can build.
# PYTHON names the interpreter. WITH_TESTS adds the tests that need no SDK.
set -euo pipefail
root=$(cd "$(dirname "$0")/../../.." && pwd)
# shellcheck source=.ci/steps.sh
source "$root/.ci/steps.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

package=$1
if [ "$package" = debug ]; then
  maturin build --manifest-path "$root/bindings/python/Cargo.toml" --profile dev --locked --quiet --out "$work"
  package=$work
fi
cd "$work"
"${PYTHON:-python3}" -m venv fresh
export PATH="$work/fresh/bin:$work/fresh/Scripts:$PATH"
if [ -d "$package" ]; then
  without_rust python -m pip install -q --no-index --only-binary :all: --find-links "$package" jsofar
else
  python -m pip install -q --no-cache-dir "$package"
fi
python -VV
for outcome in "document:run 'write_document'" "truncated:refused: ARGUMENTS_NOT_JSON"; do
  without_rust python "$root/bindings/python/examples/show_call.py" <"$root/examples/recordings/${outcome%%:*}.sse" | grep "^${outcome#*:}"
done
if [ -n "${WITH_TESTS:-}" ]; then
  python -m pip install -q hypothesis pydantic pytest
  python -m pytest -q -p no:cacheprovider "$root"/bindings/python/tests/test_{parser,following,so_far,validation}.py
fi
