#!/usr/bin/env bash
# Checks the Python package's types and stubs, and runs its tests with any arguments given for pytest.
#
# maturin builds one crate, whose dependencies then get other features, and so it would compile Arrow and
# DataFusion again. This takes the library of the workspace's debug build; tests/install.sh tries `pip install`.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=${ORCSIEVE_CACHE:-$HOME/.cache/orcsieve}
# pyarrow gives other values once it finds pandas, so the other tests' environment must not have it.
venv=$cache/python-venv requirements=crates/python/tests/requirements.txt
[ -x "$venv/bin/python" ] || python3 -m venv "$venv"
if ! cmp -s "$requirements" "$venv/requirements.txt"; then
  "$venv/bin/python" -m pip install --quiet --no-compile --requirement "$requirements"
  cp "$requirements" "$venv/requirements.txt"
fi

cargo build --locked --workspace --lib --examples
target_dir=$(cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
cp -R crates/python/orcsieve "$site"
ln -s "$target_dir/debug/liborcsieve_python.so" "$site/orcsieve/_native.abi3.so"

"$venv/bin/mypy" --cache-dir "$cache/python-mypy" crates/python/orcsieve benches/python
export PYTHONPATH=$site
"$venv/bin/python" -m mypy.stubtest orcsieve._native
"$venv/bin/python" -m pytest --quiet -p no:cacheprovider crates/python/tests "$@"
