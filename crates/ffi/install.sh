#!/usr/bin/env bash
# Builds the C library and installs it, with its headers and its pkg-config and CMake files.
set -euo pipefail
usage() {
  echo "usage: $0 PREFIX [--profile CARGO_PROFILE] [--without-sql] [--built FOLDER]" >&2
  exit 2
}
crate=$(cd "$(dirname "$0")" && pwd)
prefix='' profile=release shared='' packages=()
while (($#)); do
  case $1 in
    --profile) (($# > 1)) || usage; profile=$2; shift ;;
    --without-sql) packages=(--package orcsieve-ffi --no-default-features) ;;
    --built) (($# > 1)) || usage; shared=$2/liborcsieve.so; shift ;;
    -*) usage ;;
    *) [ -z "$prefix" ] || usage; prefix=$1 ;;
  esac
  shift
done
[ -n "$prefix" ] || usage
[ "$(uname -s)" = Linux ] || { echo "$0: only Linux is supported" >&2; exit 1; }

# Cargo picks features by the packages that it is asked for. A debug build shares its dependencies with
# `cargo test`, and any other with `cargo install`.
if ((${#packages[@]} == 0)); then
  if [ "$profile" = dev ]; then packages=(--workspace --examples); else packages=(--package=orcsieve-{cli,ffi,jni}); fi
fi
cargo=${CARGO:-cargo}
if [ -z "$shared" ]; then
  built=$("$cargo" build --manifest-path "$crate/Cargo.toml" --locked --profile "$profile" \
    "${packages[@]}" --lib --message-format json-render-diagnostics)
  shared=$(sed -n 's|.*"\([^"]*/liborcsieve\.so\)".*|\1|p' <<<"$built")
fi
version=$("$cargo" pkgid --manifest-path "$crate/Cargo.toml" | sed 's/.*[#@]//')

lib=$prefix/lib
mkdir -p "$prefix/include" "$lib/pkgconfig" "$lib/cmake/orcsieve"
install -m 644 "$crate"/../../include/orcsieve.{h,hpp} "$prefix/include"
install -m 644 "${shared%.so}.a" "$lib"
# The number is the soname's, from build.rs.
install -m 755 "$shared" "$lib/liborcsieve.so.0"
ln -sfn liborcsieve.so.0 "$lib/liborcsieve.so"
configure() { sed "s/@VERSION@/$version/" "$crate/package/$1.in" | install -m 644 /dev/stdin "$2/$1"; }
configure orcsieve.pc "$lib/pkgconfig"
configure orcsieve-config.cmake "$lib/cmake/orcsieve"
configure orcsieve-config-version.cmake "$lib/cmake/orcsieve"
echo "installed orcsieve $version in $prefix"
