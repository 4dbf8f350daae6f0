-- The border of a table with holes, the order of integer keys, and the table library.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

function keys(t)
  local list = {}
  for key in pairs(t) do list[#list + 1] = key end
  return table.concat(list, " ")
end

local function items(pattern, length)
  local list = {}
  for i = 1, length do list[i] = math.floor(pattern / 2 ^ (i - 1)) % 2 == 1 and "1" or "nil" end
  return table.concat(list, ", ")
end

for _, shape in ipairs {"{@}", "(function(...) return {...} end)(@)", "{1, (function(...) return ... end)(@)}"} do
  matrix.rows(shape, function(row)
    for length = 0, 6 do
      for pattern = 0, 2 ^ length - 1 do
        local list = items(pattern, length)
        local t = load("return " .. shape:gsub("@", list))()
        row(list, #t, select("#", unpack(t)))
      end
    end
  end)
end

matrix.rows("holes punched in a list", function(row)
  local random = matrix.random(3)
  for round = 1, 400 do
    local t, size = {}, random(8)
    for i = 1, size do t[i] = i end
    for _ = 1, 4 do
      t[random(size)] = nil
      row(round, #t)
    end
  end
end)

matrix.rows("dense keys in any order", function(row)
  local random = matrix.random(5)
  for round = 1, 600 do
    local order, t = matrix.range(1, random(12)), {}
    for i = #order, 2, -1 do
      local other = random(i)
      order[i], order[other] = order[other], order[i]
    end
    for _, key in ipairs(order) do t[key] = true end
    -- Past eight, the last keys may be in the hash part, whose order is open.
    row(table.concat(order, " "), #order <= 8 and keys(t), #t)
  end
end)

matrix.rows("sparse keys", function(row)
  local random = matrix.random(7)
  for round = 1, 400 do
    local t = {}
    for _ = 1, random(10) do t[random(20) * (random(6) == 1 and -1 or 1)] = true end
    row(round, #t)
  end
end)

matrix.cases("constructors", [[
keys {[3] = 1, [1] = 1, [2] = 1}
keys {[1] = 1, [2] = 1, [3] = 1, [4] = 1, [5] = 1}
{"first", [1] = "second"}, {[1] = "first", "second"}
{print, [1] = "second"}, {[1] = "first", print}
{keys {}, [1] = "second"}, {[1] = "first", keys {}}, {1, 2, [2] = "second", keys {}}
{1, [1] = keys {}, 3}, {keys {}, [1] = keys {1}, 3}
]], 20)

local places = matrix.list(nil, -1, 0, 1, 2, 3, 4, 6)
matrix.sweep("local t = {1, 2, 3} table.insert(t, a, 'x') return t", matrix.product(places))
matrix.sweep("local t = {1, 2, 3} return t, table.remove(t, a)", matrix.product(places))
matrix.sweep("local t = {[0] = 0} return t, table.remove(t, a)", matrix.product(places))
matrix.sweep("table.concat({1, 'b', 2.5, true}, ',', a, b)", matrix.product(places, places))
matrix.sweep("unpack({1, 2, 3}, a, b)", matrix.product(places, places))
matrix.sweep("table.move({1, 2, 3}, a, b, c)", matrix.product(places, places, places), {calls = 3})

matrix.rows("the order of equal elements", function(row)
  local random = matrix.random(9)
  for _, size in ipairs {2, 3, 4, 5, 8, 13, 50, 99, 101, 150, 400} do
    local t, places_before = {}, {}
    for i = 1, size do t[i] = {key = random(7), place = i} end
    table.sort(t, function(a, b) return a.key < b.key end)
    for i = 1, size do places_before[i] = t[i].place end
    row(table.concat(places_before, " "))
  end
end)
matrix.rows("orders that are none", function(row)
  for size = 1, 9 do
    for _, order in ipairs {function() return true end, function(a, b) return a <= b end} do
      local t = {}
      for i = 1, size do t[i] = i % 2 end
      row(size, select(2, pcall(table.sort, t, order)), t)
    end
  end
end)
