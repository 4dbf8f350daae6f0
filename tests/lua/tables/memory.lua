-- Tables that are built in ordinary ways take at most half as much again as in 5.4.8, whose sizes `expected` gives.
-- stress: no
local function stores(count, template)
  local lines = {}
  for i = 1, count do lines[i] = (template or "t.f@ = 1"):gsub("@", i) end
  return table.concat(lines, " ") .. " "
end

local seed, keys = 1, {}
for i = 1, 1000 do keys[i] = "key" .. i end
local function random(most)
  seed = seed * 48271 % 2147483647
  return seed // 7 % most + 1
end

local function expected(t)
  local others, elements = -#t, #t
  for _ in pairs(t) do others = others + 1 end
  local function size(count) return count == 0 and 0 or 2 ^ math.ceil(math.log(count, 2)) end
  return 56 + 16 * size(elements) + 24 * size(others)
end

local function measure(name, count, body)
  local make, all = assert(load("local i, random, keys = ... local t = {} " .. body .. " return t")), {}
  for i = 1, count do all[i] = false end
  collectgarbage()
  local before, allowed = collectgarbage "count", 0
  for i = 1, count do all[i] = make(i, random, keys) end
  collectgarbage()
  local taken = (collectgarbage "count" - before) * 1024
  for i = 1, count do allowed = allowed + 1.5 * expected(all[i]) end
  print(name, taken <= allowed or taken / allowed * 1.5)
end

for _, n in ipairs { 0, 1, 2, 3, 5, 9 } do
  measure(n .. " named", 5000, stores(n))
  measure(n .. " appended", 5000, stores(n, "t[#t + 1] = 1"))
  measure(n .. " named and a number", 5000, stores(n) .. "t[0] = 1")
  measure(n .. " named and many nils", 5000, stores(n) .. stores(20, "t.g@ = nil"))
  measure(n .. " named, after one of 40", 5000, stores(n) .. "if i == 1 then " .. stores(40) .. "end")
end
measure("small, after many of 40", 100000, stores(2) .. "if i < 700 then " .. stores(40) .. "end")
measure("small, and at times 40", 100000, stores(2) .. "if i % 100 == 1 then " .. stores(40) .. "end")
measure("keys that come and go", 100000, "for k = 2, 7 do t[keys[k - 1]] = nil t[keys[k]] = k end")
for _, count in ipairs { 1000, 30000 } do
  measure(count .. " with one key at a time", count, "for k = 2, 7 do t[keys[k - 1]] = nil t[keys[k]] = k end")
  measure(count .. " with two keys at a time", count, "for k = 3, 12 do t[keys[k - 2]] = nil t[keys[k]] = k end")
end
-- The constructor is compiled with its room by the time that the keys begin to go.
measure("keys that go late", 30000, "for k = 2, 7 do t[keys[k - 1]] = i < 1000 or nil t[keys[k]] = k end")
collectgarbage "stop"
measure("keys that go, with no collector", 30000, "for k = 2, 7 do t[keys[k - 1]] = nil t[keys[k]] = k end")
collectgarbage "restart"
measure("optional fields", 10000, stores(40, "if random(2) == 1 then t.f@ = 1 end"))
measure("fields in any order", 10000, "for _ = 1, 20 do local k = random(20) " .. stores(20, "if k == @ then t.f@ = 1 end") .. "end")
