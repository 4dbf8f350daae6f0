-- The chunks that release 0.1.0 dumped in the dialect still load. LuaJIT runs their source.
-- flags: --luajit
-- oracle: luajit2
for _, name in ipairs { "0.1.0.chunk", "0.1.0-stripped.chunk" } do
  local main = assert(loadfile("support/" .. (jit.version:find "Perilune" and name or "sample.lua")))
  for _ = 1, 100 do main() end
  print(main(1))
end
