#!/usr/bin/env bash
# Installs the C library, builds the examples and tests against it outside the checkout, and runs them.
# PROFILE is the cargo profile, dev by default. CARGO, CC, CXX and PYTHON (with pyarrow) name the tools.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/../.."
root=$PWD flows=$PWD/tests/data/flows-sample.orc profile=${PROFILE:-dev}
python=${PYTHON:-${ORCSIEVE_CACHE:-$HOME/.cache/orcsieve}/venv/bin/python}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

passed=0 failed=0
# check NAME COMMAND...: counts a command, which stops at its first failure, and shows its output if it fails.
check() {
  local start=$SECONDS
  set +e
  (set -e; "${@:2}") >"$work/log" 2>&1
  if (($? == 0)); then
    passed=$((passed + 1))
    echo "ok      $1 ($((SECONDS - start)) s)"
  else
    failed=$((failed + 1))
    echo "FAILED  $1"
    cat "$work/log"
  fi
  set -e
}
# needing PROBE NAME COMMAND...: a check that is skipped when PROBE fails, except in CI.
needing() {
  if [ -n "${CI:-}" ] || "$1" >/dev/null 2>&1; then check "${@:2}"; else echo "skipped $2: $1 failed"; fi
}
has_cmake() { cmake --version; }
has_valgrind() { valgrind --version; }
has_pyarrow() { "$python" -c 'import pyarrow'; }
same() { [ "$1" = "$2" ] || { echo "got '$1', not '$2'"; return 1; }; }

crates/ffi/install.sh "$work/installed" --profile "$profile"
targets=(--bins)
[ "$profile" != dev ] || targets+=(--examples)
cli=$("${CARGO:-cargo}" build --workspace --profile "$profile" "${targets[@]}" \
  --message-format json-render-diagnostics | sed -n 's|.*"executable":"\([^"]*/orcsieve\)".*|\1|p')
# Nothing may depend on where it was installed.
prefix=$work/moved
mv "$work/installed" "$prefix"
cp -r examples/c examples/cpp "$work"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

warnings=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)
sanitizers=(-g1 "-fsanitize=address,undefined" -fno-sanitize-recover=all)
read -ra includes <<<"$(pkg-config --cflags orcsieve)"
read -ra shared <<<"$(pkg-config --libs orcsieve) -Wl,-rpath,$prefix/lib"
read -ra static <<<"$(pkg-config --static --libs orcsieve | sed 's/-lorcsieve/-l:liborcsieve.a/')"
# GNU ld takes far longer over a debug archive than the linker that comes with Rust.
lld=$(rustc --print target-libdir)/../bin/gcc-ld
linker=(-s)
[ ! -x "$lld/ld.lld" ] || linker+=("-B$lld" -fuse-ld=lld "-Wl,--gc-sections")
cc() { command "${CC:-cc}" "${warnings[@]}" "${includes[@]}" "$@"; }
cxx() { "${CXX:-c++}" -std=c++17 "${warnings[@]}" "${includes[@]}" "$@"; }
needed() { readelf -d "$1" | sed -n 's/.*NEEDED.*\[\(liborcsieve.*\)\]/\1/p'; }

exports_are_the_headers() {
  diff <(nm -D --defined-only --format=just-symbols "$prefix/lib/liborcsieve.so" | sort) \
    <(grep -v '^ *\(//\|\*\)' "$prefix/include/orcsieve.h" | grep -o 'orcsieve_[a-z_]*(' | tr -d '(' | sort)
}

stays_loaded() { readelf -d "$prefix/lib/liborcsieve.so" | grep NODELETE; }

build_with_pkg_config() {
  cd "$work"
  cc -std=c99 "${sanitizers[@]}" c/job.c "${shared[@]}" -o job-c
  cc -std=c99 "${sanitizers[@]}" c/copy.c "${shared[@]}" -o copy
  cxx "${sanitizers[@]}" cpp/job.cpp "${shared[@]}" -o job-cpp
  same "$(needed job-c)" liborcsieve.so.0
}

# The line that the examples print for a query, from the command line.
by_cli() {
  "$cli" scan "$flows" --where "$1" --format none --threads 1 --stats "$work/stats.json" 2>/dev/null
  figure() { sed -n "s/.*\"$1\": *\([0-9]*\).*/\1/p" "$work/stats.json"; }
  echo "$(figure rows_out) rows, $(figure bytes_read) bytes"
}

# needle ROWS SQL
needle() {
  expected=$(by_cli "$2")
  same "${expected%% *}" "$1"
  for job in "$work"/job-{c,cpp}; do
    result=$("$job" query "$flows" "$2")
    same "$result" "$expected"
  done
}

# finds ROWS COMMAND ARGUMENTS...: both examples find the rows, and read alike and under half of the file.
finds() {
  result=$("$work/job-c" "$2" "$flows" "${@:3}")
  other=$("$work/job-cpp" "$2" "$flows" "${@:3}")
  same "$other" "$result"
  read -r rows _ bytes _ <<<"$result"
  same "$rows" "$1"
  ((bytes < $(stat -c %s "$flows") / 2))
}

plans_agree() {
  cd "$work"
  "$cli" plan "$flows" --by protocol --tasks 7 --output rust.plan
  ./job-c sample "$flows" 'record_id < 7000' protocol first.summary
  ./job-cpp sample "$flows" 'record_id >= 7000' protocol last.summary
  ./job-c plan 7 c.plan first.summary last.summary >c.json
  ./job-cpp plan 7 cpp.plan last.summary first.summary >cpp.json
  cmp c.plan rust.plan
  cmp cpp.plan rust.plan
  cmp c.json cpp.json
  grep -Eq '"rows": ?20000' c.json
  ./job-c route "$flows" rust.plan >c.loads
  ./job-cpp route "$flows" rust.plan >cpp.loads
  cmp c.loads cpp.loads
  awk '{ all += $1; if ($1 > 1.1 * 20000 / 7) heavy = 1 } END { exit heavy || NR != 7 || all != 20000 }' c.loads
}

copies_from_a_folder() {
  local filter="protocol = 'TCP' AND port < 1000"
  cd "$work"
  "$cli" write "$flows" --output table --partition-by protocol --tasks 3 --sort-by record_id
  "$cli" scan table --where "$filter" --output wanted.jsonl
  same "$(./copy table "$filter" copy.orc)" "$(grep -c . wanted.jsonl) rows"
  "$cli" scan copy.orc --format jsonl | cmp - wanted.jsonl
  [ -s wanted.jsonl ]
}

# runs_linked_to JOB LIBRARY: LIBRARY is empty for a static link.
runs_linked_to() {
  same "$(needed "$1")" "$2"
  result=$("$1" query "$flows" 'port = 9668')
  same "${result%% *}" 2
}

static_with_pkg_config() {
  cc -std=c99 "$work/c/job.c" "${static[@]}" "${linker[@]}" -o "$work/job-static"
  runs_linked_to "$work/job-static" ''
}

# with_cmake EXAMPLE LINK LIBRARY
with_cmake() {
  cmake -S "$work/$1" -B "$work/$1/build" -DCMAKE_PREFIX_PATH="$prefix" -DLINK="$2" \
    -DCMAKE_C_FLAGS="${warnings[*]}" -DCMAKE_CXX_FLAGS="${warnings[*]}" -DCMAKE_EXE_LINKER_FLAGS="${linker[*]}"
  cmake --build "$work/$1/build"
  runs_linked_to "$work/$1/build/job" "$3"
}

# c_test NAME [RUNNER...]
c_test() {
  cc -std=c11 -g -pthread "$root/tests/c/$1.c" "${shared[@]}" -o "$work/$1"
  "${@:2}" "$work/$1"
}

wrapper_test() {
  cxx "${sanitizers[@]}" "$root/tests/c/wrapper.cpp" "${shared[@]}" -o "$work/wrapper"
  "$work/wrapper"
}

# The sample's numbers are all even, so the odd ones match nothing.
IFS=, read -r phone imsi < <("$cli" scan "$flows" --where 'record_id = 12345' --select phone_number,imsi \
  --format csv 2>/dev/null | tail -n 1)
{ seq 404000000000001 2 404000000002000; echo "$imsi"; } >"$work/subscribers.txt"
# Valgrind also checks the library's own reads and writes, which a sanitizer in the caller cannot.
valgrind=(valgrind --quiet --error-exitcode=1 --leak-check=full "--show-leak-kinds=definite,indirect"
  "--errors-for-leak-kinds=definite,indirect")

check 'the library exports what the header declares' exports_are_the_headers
check 'dlclose leaves the code of ending threads' stays_loaded
check 'examples build with pkg-config' build_with_pkg_config
check 'needle: like' needle 3 "ip LIKE '97.134.%'"
check 'needle: in' needle 1 "phone_number IN ($phone, $(seq -s , 9000000001 40000002 9730000000))"
check 'needle: in a file' needle 1 "VALUE_EXIST_IN_FILE(imsi, '$work/subscribers.txt')"
check 'needle: rare port' needle 2 'port = 9668'
check 'a predicate through a read callback' finds 2 equal port 9668
check "the host's own filter" finds 3 prefix ip 97.134.
check 'C, C++ and Rust make the same plan' plans_agree
check 'a C program reads a folder and writes a file' copies_from_a_folder
check 'static, with pkg-config' static_with_pkg_config
needing has_cmake 'shared, with CMake' with_cmake c shared liborcsieve.so.0
needing has_cmake 'static, with CMake' with_cmake cpp static ''
needing has_valgrind 'scans, under Valgrind' c_test scans "${valgrind[@]}"
needing has_valgrind 'plans, under Valgrind' c_test plans "${valgrind[@]}"
needing has_valgrind 'tables, under Valgrind' c_test tables "${valgrind[@]}"
check 'memory stays flat' c_test cycles
check 'the C++ header' wrapper_test
needing has_pyarrow 'pyarrow through ctypes' \
  env ORCSIEVE_LIBRARY="$prefix/lib/liborcsieve.so" "$python" tests/c/test_pyarrow.py

echo "$passed passed, $failed failed"
((failed == 0))
