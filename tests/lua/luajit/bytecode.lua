-- LuaJIT's chunks load, whole or in pieces, and a damaged one is refused in its words.
-- flags: --luajit
-- oracle: luajit2
local function contents(name) return assert(io.open("support/" .. name, "rb")):read "*a" end
print(dofile "support/sample.lua")
for _, name in ipairs { "sample.ljbc", "stripped.ljbc" } do
  local chunk, position = contents(name), 0
  local main = assert(loadfile("support/" .. name))
  for _ = 1, 100 do main() end
  print(main())
  print(assert(load(function() position = position + 1 return chunk:sub(position, position) end))(1, 2))
  print(assert(loadstring(string.dump(main)))())
  print(pcall(setfenv(assert(loadstring(chunk, "=renamed")), {})))
  local info = debug.getinfo(main, "S")
  print(info.what, info.short_src, info.linedefined, info.lastlinedefined)
  print(load(chunk, "=text only", "t"))
  print(loadstring(chunk:sub(1, 3) .. "\1" .. chunk:sub(5), "=old"))
  print(loadstring(chunk:sub(1, 4) .. "\64" .. chunk:sub(6), "=flags"))
  print(loadstring(chunk:sub(1, -20), "=short"))
  print(loadstring(chunk .. "more", "=long"))
end
print(loadstring("\27Lua\81\0\1\4\8\4\8\0", "=puc"))
print(dofile "support/jumps.ljbc")
