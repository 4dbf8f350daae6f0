# What the scripts for other platforms share. They need Debian 12 and micromamba, and install the rest.
# shellcheck shell=bash

cache=${XDG_CACHE_HOME:-$HOME/.cache}/perilune
builds=${CARGO_TARGET_DIR:-$PWD/target}
# The oldest Rust that the project supports. Where it has no build of `std` for a target, cargo makes one.
rust=${CROSS_RUST:-$cache/rust-1.94-ports}
[[ -x $rust/bin/cargo ]] || micromamba create -y -q -p "$rust" -c conda-forge rust=1.94.0 rust-src=1.94.0 \
  rust-std-{aarch64-unknown-linux-gnu,aarch64-apple-darwin,x86_64-apple-darwin,x86_64-pc-windows-msvc}=1.94.0

BUILD_STD=CARGO_UNSTABLE_BUILD_STD=std,panic_unwind

step() {
  printf '\n-- [%d s] %s\n' "$SECONDS" "$*"
  "$@"
}

install_packages() {
  local missing=() as_root=() package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# A gate that lacks its input fails before anything is built.
require_variables() {
  local name
  for name; do
    [[ -e ${!name:-} ]] || { echo "$name must be set; see docs/testing.md" >&2 && exit 1; }
  done
}

# Runs a command with that Rust, after any settings that come before it. It builds in $folder.
with_rust() {
  env -u RUSTC PATH="$rust/bin:$PATH" RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR="$folder" \
    CARGO_INCREMENTAL="${CARGO_INCREMENTAL:-0}" CARGO_PROFILE_DEV_DEBUG=false "$@"
}

# Writes a script, $folder/NAME, that runs a program under $emulator. That is told the script's name, so that a test can
# start `arg[-1]` again. With a dialect's flag, that names the program's own file, which the system cannot start.
emulate() {
  printf '#!/bin/sh\nEMULATED_RESPAWN="%s" exec %s -0 "$0" "%s" "$@"\n' "$folder/./$1" "$emulator" "$2" >"$folder/$1"
  chmod +x "$folder/$1"
}

# Sets $zig, whose list of the system's symbols and whose Clang stand in for Apple's SDK, and exports $CLANG.
install_zig() {
  zig=$cache/zig-0.13
  [[ -x $zig/bin/zig ]] || micromamba create -y -q -p "$zig" -c conda-forge zig=0.13.0
  export CLANG="$zig/bin/zig clang"
}

# These two take $target, $folder, and the variables in the array $settings.
cross() {
  with_rust "${settings[@]}" cargo "$1" --target "$target" "${@:2}"
}

dist() {
  cargo build --quiet --package xtask
  with_rust "${settings[@]}" CARGO="$rust/bin/cargo" "$builds/debug/xtask" dist --target "$target" "$@"
}
