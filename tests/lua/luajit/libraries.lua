-- oracle: luajit2
-- flags: --luajit
local loud = { __index = function() return "inherited" end, __newindex = function() error("stored") end }
local list = setmetatable({ 1, 2 }, loud)
table.insert(list, 3)
table.insert(list, 1, 0)
for _ = 1, 300 do
  local count = 0
  for _ in ipairs(list) do count = count + 1 end
  assert(count == 4)
end
print(table.remove(list, 1), unpack(list, 1, 4))
print(select("#", table.remove {}), select("#", table.remove({ 1 }, 5)), table.getn { 1, 2 }, table.maxn { 1, [7.5] = 1 })
local sparse = { [0] = "zero" }
table.remove(sparse)
table.insert(sparse, 5, "five")
print(sparse[0], sparse[5], pcall(unpack, {}, 1, 1e7))
print(table.foreach({ a = 1 }, print), table.foreachi({ 5, 6, 7 }, function(_, v) if v > 5 then return v end end))

print(("abc"):gsub("%w*", "x"))
print(("a,,b"):gsub("[^,]*", function(field) return "<" .. field .. ">" end))
for field in ("a,b"):gmatch("[^,]*") do io.write("[", field, "]") end
print(("abc"):gsub("b", "%-%."), ("abc"):find("", 10), ("abc"):match("()", 10), ("%05s|%3s"):format("a", "\0"):byte(1, -1))

print(coroutine.running(), type(coroutine.wrap(coroutine.running)()), coroutine.close, warn, type(gcinfo()))
print(pcall(function() error(404) end))
print(pcall(function() for _ in pairs(nil) do end end))
print(pcall(function() for _ in ipairs("x") do end end))
print(os.execute("exit 3"), os.execute("exit 0"), os.execute(), io.popen("exit 1"):close())
io.write(require("string.buffer").new():put("from a buffer\n"))
getmetatable(io.stdout).greet = function() return "added" end
print(io.stdout:greet())

local function nest(depth) if depth == 0 then return "deep" end return select(2, pcall(nest, depth - 1)) end
print(nest(400))

local function always() return true end
local shared = { setmetatable({}, { __eq = always }), setmetatable({}, { __eq = always }) }
local strangers, matches = { {}, setmetatable({}, { __eq = function() return true end }) }, 0
for i = 1, 1000 do
  if shared[1] == (i < 800 and shared[2] or strangers[i % 2 + 1]) then matches = matches + 1 end
  if shared[1] == strangers[1] or strangers[2] == shared[2] then error("asked") end
end
print(matches)

local finalized = 0
local function make_proxies()
  setmetatable({}, { __gc = function() finalized = finalized + 100 end })
  local proxy = newproxy(true)
  local twin = newproxy(proxy)
  getmetatable(proxy).__gc = function() finalized = finalized + 1 end
  getmetatable(proxy).__len = function() return debug.getinfo(1, "n").name end
  print(type(proxy), #twin, getmetatable(newproxy()), (pcall(newproxy, io.stdout)))
end
make_proxies()
collectgarbage()
print(finalized)

local original = tostring
tostring = function(value) return "<" .. original(value) .. ">" end
print(nil, true)
