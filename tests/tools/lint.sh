#!/usr/bin/env bash
# Lints all Python with ruff, Python other than test_*.py with mypy, and the oracle's Java with javac.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=${ORCSIEVE_CACHE:-$HOME/.cache/orcsieve}

# It compiles the Java with -Xlint:all -Werror whenever a source has changed.
tests/tools/install-oracles.sh
"$cache/venv/bin/ruff" check .
"$cache/venv/bin/ruff" format --check .
# Scripts import their neighbours, so each folder is checked on its own. crates/python/test.sh checks the package.
sources() { git ls-files --cached --others --exclude-standard -- "$1" | grep -v '/test_[^/]*$'; }
sources '*.py' | xargs dirname | sort -u | grep -Ev '^(crates|benches)/python' | while read -r folder; do
  sources ":(glob)$folder/*.py" | xargs "$cache/venv/bin/mypy" --strict --cache-dir "$cache/mypy"
done
