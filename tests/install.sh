#!/usr/bin/env bash
# Installs the last commit in each way that docs/install.md gives, outside the checkout, and runs the main job.
# It needs the files of scripts/release in dist/. With qemu-aarch64 and a C library for it, it tries those too.
set -euo pipefail
shopt -s inherit_errexit
root=$(cd "$(dirname "$0")/.." && pwd)
(cd "$root/dist" && sha256sum --check --quiet SHA256SUMS)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Debug builds that share their dependencies take minutes, and show the same.
export CARGO_TARGET_DIR=${ORCSIEVE_CACHE:-$HOME/.cache/orcsieve}/install-target
git -c advice.detachedHead=false clone --quiet "$root" "$work/clone"
cd "$work"
cp clone/tests/data/flows-sample.orc clone/examples/c/job.c clone/bindings/java/core/examples/Job.java .
needle="ip LIKE '97.134.%'"

# expect WHAT SEEN WANTED
expect() {
  [ "$2" = "$3" ] || { echo "FAILED  $1: got '$2', not '$3'"; exit 1; }
  echo "ok      $1"
}

# main_job WHAT COMMAND...
main_job() {
  rm -rf table
  "${@:2}" write flows-sample.orc --output table --partition-by protocol --tasks 8 2>/dev/null
  expect "$1" "$("${@:2}" scan flows-sample.orc table --where "$needle" --format jsonl 2>/dev/null | wc -l)" 6
}

cargo install --quiet --debug --locked --root from-path --path clone/crates/cli
main_job 'cargo install --path' from-path/bin/orcsieve

cargo install --quiet --debug --locked --root from-git --git "file://$work/clone" orcsieve-cli
main_job 'cargo install --git' from-git/bin/orcsieve

(cd clone && cargo package --quiet --locked --no-verify --package=orcsieve{,-sql,-cloud,-inputs,-cli})
version=$(from-git/bin/orcsieve --version | cut -d ' ' -f 2) patches=()
for crate in orcsieve orcsieve-{sql,cloud,inputs,cli}; do
  tar --extract --touch --file "$CARGO_TARGET_DIR/package/$crate-$version.crate"
  [ "$crate" = orcsieve-cli ] || patches+=(--config "patch.crates-io.$crate.path='$work/$crate-$version'")
done
cargo build --quiet --config profile.dev.debug=false "${patches[@]}" --manifest-path "orcsieve-cli-$version/Cargo.toml"
main_job 'the packaged crates' "$CARGO_TARGET_DIR/debug/orcsieve"

# python_job WHAT REQUIREMENT [PIP OPTION...]
python_job() {
  python3 -m venv --clear environment
  environment/bin/pip install --quiet "${@:2}"
  main_job "the command of $1" environment/bin/orcsieve
  local count='import orcsieve, sys; print(orcsieve.scan("table", where=sys.argv[1]).count())'
  expect "$1" "$(environment/bin/python -c "$count" "$needle")" 3
}
MATURIN_PEP517_ARGS='--profile dev' python_job 'pip install' "git+file://$work/clone"
python_job 'the wheel' orcsieve --no-index --find-links "$root/dist"

for archive in "$root"/dist/*.tar.gz; do tar --extract --file "$archive"; done
prefix=$work/orcsieve-$version-linux-$(uname -m)
main_job 'the archive' "$prefix/bin/orcsieve"
if command -v qemu-aarch64 >/dev/null && [ -d /usr/aarch64-linux-gnu/lib ]; then
  main_job 'the archive for aarch64' qemu-aarch64 -L /usr/aarch64-linux-gnu "orcsieve-$version-linux-aarch64/bin/orcsieve"
else
  echo 'skipped the archive for aarch64: it needs qemu-user and libc6-arm64-cross'
fi

export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
read -ra shared <<<"$(pkg-config --cflags --libs orcsieve) -Wl,-rpath,$prefix/lib"
read -ra static <<<"$(pkg-config --cflags --static --libs orcsieve | sed 's/-lorcsieve/-l:liborcsieve.a/')"
cc job.c "${shared[@]}" -o job-shared
cc job.c "${static[@]}" -o job-static
for link in shared static; do
  expect "the $link C library" "$("./job-$link" query flows-sample.orc "$needle" | cut -d ' ' -f 1)" 3
done

cp "$root"/dist/*.jar .
jar --extract --file "$root/dist/orcsieve-trino-$version.zip" "orcsieve/io.orcsieve_orcsieve-core-$version.jar"
for jar in orcsieve-{core,spark-*,pig}-"$version".jar orcsieve/*.jar; do
  expect "$jar has both libraries" "$(jar --list --file "$jar" | grep -Ec '/(amd64|aarch64)/liborcsieve_jni.so')" 2
  expect "$jar scans" "$(java -cp "$jar" Job.java scan flows-sample.orc "$needle" | grep -c '97\.134\.')" 3
done
