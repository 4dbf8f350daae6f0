-- The numeric `for`: iteration counts at the integer edges, float loops and bad operands.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local function loop(header)
  return "local n, first, last = 0 for i = " .. header ..
    " do n, first, last = n + 1, first or i, i if n == 6 then break end end return n, first, last"
end

local max, min = math.maxinteger, math.mininteger
local bounds = {
  0, 1, 3, -2, 0x7FFFFFFE, 0x80000001, 0x100000000, (1 << 53) + 1, max - 2, max, min, min + 2,
  1.0, 2.5, -2.5, 0x1p53, 0x1p63, -0x1p63, -1e100, math.huge, -math.huge, values.nan,
}
local steps = {1, -1, 2, -3, 0, 1 << 32, max, min, 1.0, -0.5, 0.0, math.huge, values.nan}

matrix.sweep(loop "a, b, c", matrix.product(bounds, bounds, steps), {title = "variable step"})
matrix.sweep(loop "a, b", matrix.product(bounds, bounds), {title = "no step"})
for _, step in ipairs(steps) do
  matrix.sweep(loop("a, b, " .. values.literal(step)), matrix.product(bounds, bounds), {title = "step " .. matrix.show(step)})
end
matrix.sweep(loop "1, a", matrix.product(values.all), {title = "constant start"})
matrix.sweep(loop "a, 3", matrix.product(values.all), {title = "constant limit"})

local mixed = matrix.list(nil, 0, 1, 2.0, "2", "x", true, values.table, values.userdata)
matrix.sweep(loop "a, b, c", matrix.product(mixed, mixed, mixed), {title = "operand types"})

matrix.cases("whole loops", [[
local n = 0 for i = math.maxinteger - 500, math.maxinteger do n = n + 1 end return n
local n = 0 for i = math.mininteger + 500, math.mininteger, -1 do n = n + 1 end return n
local n = 0 for i = math.mininteger, math.maxinteger, 1 << 56 do n = n + 1 end return n
local n = 0 for i = math.maxinteger, math.mininteger, -(1 << 56) do n = n + 1 end return n
local n = 0 for i = math.maxinteger - 300, math.huge, 7 do n = i end return n
local last for x = 0, 1, 0.1 do last = x end return last
local last for x = 1, 0, -0.01 do last = x end return last
local t = {} for i = 1, 3 do t[#t + 1] = i i = i * 10 t[#t + 1] = i end return t
local t = {} for i = 1, 3 do i = "x" .. i t[#t + 1] = i end return t
local limit, n = 3, 0 for i = 1, limit do limit, n = 10, n + 1 end return n
local fs = {} for i = 1, 3 do fs[i] = function() i = i + 1 return i end end return fs[1](), fs[1](), fs[3]()
]])
