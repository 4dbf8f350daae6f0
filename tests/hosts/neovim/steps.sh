# Neovim, headless: the API, Vimscript, libuv's callbacks and threads, the FFI, and LPeg as a C module for 5.1.
# NVIM_PRG names another build, which finds its own runtime files.
unpack neovim neovim-runtime lua-luv lua-lpeg
[[ -n ${NVIM_PRG:-} ]] || export VIMRUNTIME=$root/usr/share/nvim/runtime
export LUA_CPATH="$root/usr/lib/$machine/lua/5.1/?.so"
host "${NVIM_PRG:-$root/usr/bin/nvim}" --headless -u NONE -i NONE -n -c 'luafile work.lua' -c 'qa!'
