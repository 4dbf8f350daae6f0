-- The table library by size and position: results, contents, and the order of accesses.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local max, min = math.maxinteger, math.mininteger
local sizes = {0, 1, 2, 5}
local positions = matrix.list(nil, -1, 0, 1, 2, 3, 5, 6, 7, max, min, (1 << 32) + 1, 2.0, "2", 1.5)
local near = matrix.range(-1, 6)

function sequence(size)
  local t = {}
  for i = 1, size do t[i] = i * 10 end
  return t
end

-- A stand-in for a sequence, and the log of what is done to it.
function proxy(size, length)
  local t, log = sequence(size), {}
  return setmetatable({}, {
    __len = function() log[#log + 1] = "#" return length or size end,
    __index = function(_, k) log[#log + 1] = "get " .. k return t[k] end,
    __newindex = function(_, k, v) log[#log + 1] = "set " .. k t[k] = v end,
  }), log
end

for _, call in ipairs {"table.insert(t, b)", "table.insert(t, b, 'new')", "table.remove(t, b)", "table.remove(t)", "table.concat(t, ',', b)"} do
  local rows = matrix.product(sizes, positions)
  matrix.sweep(("local t = sequence(a) local r = table.pack(%s) return r, t, #t"):format(call), rows, {title = call, calls = 50})
  matrix.sweep(("local t, log = proxy(a) local r = table.pack(%s) return r, log"):format(call), rows, {title = call .. " on a proxy", calls = 0})
end
matrix.sweep("table.concat(sequence(a), '-', b, c)", matrix.product(sizes, positions, positions))
matrix.sweep("table.unpack(sequence(a), b, c)", matrix.product(sizes, positions, positions))
matrix.sweep("local t = sequence(a) table.move(t, b, c, d) return t, #t", matrix.product(sizes, near, near, near))
matrix.sweep("local t = table.move(sequence(a), b, c, d, {1, 2}) return t, #t", matrix.product(sizes, near, near, near))
matrix.sweep("local t, log = proxy(3) table.move(t, a, b, c, d and t or nil) return log", matrix.product(near, near, near, {true, false}))

local edges = {min, min + 1, -1, 0, 1, 2, max - 1, max}
local stop = "setmetatable({}, {__index = function(_, k) error(k, 0) end})"
matrix.sweep(("table.move(%s, a, b, c)"):format(stop), matrix.product(edges, edges, edges), {title = "move at the edges"})
matrix.sweep(("table.unpack(%s, a, b)"):format(stop), matrix.product(edges, edges), {title = "unpack at the edges"})

local elements = matrix.list(nil, "", "a", 1, -0.0, 2.5, 1e100, min, true, {})
matrix.sweep("table.concat({a, b}, c, 1, 2)", matrix.product(elements, elements, elements), {calls = 20})
matrix.sweep("table.pack(a, b, c)", matrix.product(elements, elements, matrix.list(nil, 1)), {calls = 20})

matrix.cases("shapes", [[
table.insert({})
table.insert({}, 1, 2, 3)
table.insert(nil, 1)
table.insert("text", 1)
table.concat("text")
table.unpack("text", 1, 2)
table.unpack(nil)
table.unpack(nil, 1, 0)
table.move("text", 1, 1, 1, {})
table.move({}, 1, 1, 1, "text")
table.concat(io.stdin)
table.insert(proxy(0, "x"), 1)
table.insert(proxy(0, 1.5), 1)
local t, log = proxy(0, "2") table.insert(t, 1) return log
local t, log = proxy(0, 2.0) table.insert(t, 1) return log
local t, log = proxy(0, -5) table.insert(t, 1) table.remove(t) table.sort(t) return log
local t, log = proxy(0, math.maxinteger) table.insert(t, 1) table.remove(t) return log
table.sort((proxy(0, math.maxinteger)))
table.sort((proxy(0, 0x7FFFFFFF)))
local t, log = proxy(3) return table.unpack(t), log
local t = {[0] = "zero"} return table.remove(t), t
local t = setmetatable({1}, {__newindex = function(t, k, v) rawset(t, k, -v) end}) table.insert(t, 1, 5) return t
table.concat(setmetatable({1, nil, 3}, {__index = function() return "hole" end}), " ", 1, 4)
table.concat({setmetatable({}, {__tostring = function() return "x" end, __concat = print, __name = "Named"})})
table.concat({[math.maxinteger] = "z", [math.maxinteger - 1] = "y"}, "", math.maxinteger - 1, math.maxinteger)
table.unpack({[math.maxinteger] = "z"}, math.maxinteger - 1, math.maxinteger)
local t, log = proxy(3) local other = setmetatable({}, {__eq = function() return true end}) table.move(t, 1, 3, 2, other) return log
table.pack(), table.pack(nil), table.pack(table.unpack({}, 1, 3))
]])
matrix.cases("many results", [[
select("#", table.unpack({}, 1, 200000))
table.unpack({}, 1, 1000000)
table.unpack({}, 1, 1 << 31)
]], 1)
