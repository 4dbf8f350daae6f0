#!/usr/bin/env bash
# Bundles Debian's luacheck, lints a folder with it in a root that has no modules, no /proc and no /tmp, and
# compares its start with one from source: bundled_luacheck.sh PERILUNE [RUNS]
# It needs the package lua-check, and the right to chroot.
set -euo pipefail
perilune=$(realpath "$1") runs=${2:-200} root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
export LUA_PATH='/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua'

"$perilune" --bundle "$root/luacheck" --bundle-module 'luacheck.*' /usr/bin/luacheck
# luacheck itself runs `uname -s` through the shell, and fails without one.
libraries=$(ldd "$root/luacheck" /bin/sh /bin/uname | grep -o '/[^ ]* ' | sort -u)
xargs cp --parents --dereference -t "$root" /bin/sh /bin/uname <<<"$libraries"
mkdir "$root/project"
echo 'local unused = undefined' >"$root/project/faulty.lua"
echo 'return 1' >"$root/project/sound.lua"
(cd "$root" && find . -type f | sort)
report=$(env -u LUA_PATH -u TMPDIR chroot "$root" /luacheck --no-color /project) || true
echo "$report"
[[ $report == *'Total: 2 warnings / 0 errors in 2 files' ]]

# The two take turns, so that a change in the machine's load falls on both.
microseconds() {
  local start=${EPOCHREALTIME/[.,]/}
  "$@" --version >/dev/null
  echo $((${EPOCHREALTIME/[.,]/} - start))
}
for ((run = 0; run < runs; run++)); do
  microseconds "$root/luacheck" >>"$root/bundled"
  microseconds "$perilune" /usr/bin/luacheck >>"$root/source"
done
for form in bundled source; do
  echo "$form: a median start of $(sort -n "$root/$form" | sed -n "$((runs / 2 + 1))p") microseconds"
done
