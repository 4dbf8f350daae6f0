-- No change to one of LuaJIT's chunks harms the process: it is refused, or it runs. LuaJIT itself would crash.
-- flags: --luajit
-- oracle: none
-- stress: no
local seed, refused, loaded = 1, 0, 0
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end
local function stop() error "too long" end
for _, name in ipairs { "sample.ljbc", "stripped.ljbc" } do
  local original = assert(io.open("support/" .. name, "rb")):read "*a"
  for _ = 1, tonumber(... or 1500) do
    local chunk = original
    for _ = 1, random(3) do
      local at = random(#chunk - 3) + 3
      local byte = random(2) == 1 and random(256) - 1 or (chunk:byte(at) + random(5) - 3) % 256
      chunk = chunk:sub(1, at - 1) .. string.char(byte) .. chunk:sub(at + 1)
    end
    local main, message = loadstring(chunk, "=damaged")
    if main then
      loaded = loaded + 1
      local environment = { select = select, ipairs = ipairs, pairs = pairs, tostring = tostring, table = table }
      debug.sethook(stop, "", 1000)
      pcall(setfenv(main, environment), 1, 2)
      debug.sethook()
    else
      refused = refused + 1
      assert(message:match "^damaged: cannot load %a+ bytecode$", message)
    end
  end
end
print(refused > 100, loaded > 100)
