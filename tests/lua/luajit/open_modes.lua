-- io.open takes the modes that fopen takes, as in 5.1.
-- flags: --luajit
-- oracle: luajit2
local name = os.tmpname()
for _, mode in ipairs { "wt", "rt", "wb+", "rb+", "ab+", "rw", "r+b" } do
  local ok, file = pcall(io.open, name, mode)
  print(mode, ok and io.type(file))
  if file and ok then file:close() end
end
os.remove(name)
