-- `table.sort` makes the same reads, writes and comparisons in the same order. Sizes above 100
-- use shuffled data: after a lopsided partition 5.4.8 takes its pivots from the clock.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local function shapes(size, random)
  local shuffled, few_values, rising, falling, equal, pipe = {}, {}, {}, {}, {}, {}
  for i = 1, size do
    shuffled[i], few_values[i], rising[i], falling[i] = random(1000000), random(4), i, -i
    equal[i], pipe[i] = 7, math.min(i, size - i)
  end
  return size > 100 and {shuffled, few_values, rising} or {shuffled, few_values, rising, falling, equal, pipe}
end

-- Sorts indices into `keys`, which tells equal keys apart.
local function trace(keys, before)
  local order, count, hash = matrix.range(1, #keys), 0, 0
  local ok, message = pcall(table.sort, order, function(a, b)
    count, hash = count + 1, hash * 1000003 + (a or 0) * 4099 + (b or 0)
    return before(keys[a], keys[b])
  end)
  return #keys, ok, message, count, hash, table.concat(order, " ")
end

local function sweep(title, sizes, body)
  matrix.rows(title, function(row)
    local random = matrix.random(4)
    for _, size in ipairs(sizes) do
      for _, keys in ipairs(shapes(size, random)) do row(body(keys, random)) end
    end
  end)
end

local function less(a, b) return a < b end

sweep("comparisons", matrix.range(0, 100), function(keys) return trace(keys, less) end)
sweep("comparisons in large arrays", {101, 102, 103, 127, 128, 200, 500, 1921}, function(keys) return trace(keys, less) end)

local small = matrix.range(0, 40)
sweep("order with <=", small, function(keys) return trace(keys, function(a, b) return a <= b end) end)
sweep("order that is always true", small, function(keys) return trace(keys, function() return 0 end) end)
sweep("order at random", small, function(keys, random) return trace(keys, function() return random(2) == 1 end) end)
sweep("order that raises", small, function(keys)
  local calls = 0
  return trace(keys, function(a, b)
    calls = calls + 1
    return calls > #keys and error("stop", 0) or a < b
  end)
end)

sweep("accesses to a proxy", small, function(keys)
  local log = {}
  table.sort(setmetatable({}, {
    __len = function() return #keys end,
    __index = function(_, i) log[#log + 1] = i return keys[i] end,
    __newindex = function(_, i, v) log[#log + 1] = -i keys[i] = v end,
  }))
  return table.concat(log, " ")
end)

sweep("order that watches and changes the array", small, function(keys, random)
  local seen = 0
  local ok, message = pcall(table.sort, keys, function(a, b)
    seen = seen * 31 + keys[random(#keys)]
    if random(10) == 1 then keys[random(#keys)] = random(9) end
    return (a or 0) < (b or 0)
  end)
  return ok, message, seen, keys
end)

-- Equal values that can be told apart show the default order's moves.
local pools = {
  ["integers and floats"] = {1, 1.0, 2, 2.0, 0, 0.0, -0.0, math.maxinteger, 2.0 ^ 63},
  ["floats with NaN"] = {1.0, 2.0, 3.0, 0.0, -0.0, 0 / 0},
  ["strings"] = {"", "a", "a\0", "B", "\255", "10", "9"},
  ["mixed types"] = {1, 2, 3, 4, 5, 6, 7, "x", true},
}
for _, name in ipairs {"integers and floats", "floats with NaN", "strings", "mixed types"} do
  sweep("default order of " .. name, small, function(keys, random)
    for i = 1, #keys do keys[i] = pools[name][random(#pools[name])] end
    return keys, pcall(table.sort, keys)
  end)
end

sweep("default order with __lt", small, function(keys)
  local log = {}
  local ordered = {__lt = function(a, b) log[#log + 1] = a.index .. "<" .. b.index return a.key < b.key end}
  for i, key in ipairs(keys) do keys[i] = setmetatable({index = i, key = key}, ordered) end
  table.sort(keys)
  return table.concat(log, " ")
end)

matrix.cases("arguments", [[
table.sort({}, 1), table.sort({1}, 1)
table.sort({2, 1}, 1)
table.sort({2, 1}, setmetatable({}, {__call = print}))
local t = {2, 1} table.sort(t, nil, "extra") return t
local t = {3, 1, 2} table.sort(t, math.ult) return t
local t = {3, 1, 2} table.sort(t, function() end) return t
table.sort({3, nil, 1})
table.sort({{}, {}})
local t = {{2, 1}, {4, 0}} table.sort(t, function(a, b) table.sort(a) table.sort(b) return a[1] < b[1] end) return t
]])
