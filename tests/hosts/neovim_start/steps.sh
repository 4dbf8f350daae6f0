# Neovim, started and left twenty times, with no configuration.
unpack neovim neovim-runtime lua-luv lua-lpeg
[[ -n ${NVIM_PRG:-} ]] || export VIMRUNTIME=$root/usr/share/nvim/runtime
for _ in {1..20}; do
  host "${NVIM_PRG:-$root/usr/bin/nvim}" --headless --clean -c 'lua io.write(vim.inspect(1))' -c 'qa!'
done
echo
