-- The math library on edge values, with one result and with all, and the seeded generator.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local numbers = {1 / 3, 0.1, 10, 8.0, 100.0, -3.7, 3.5, 0.49999999999999994, 4503599627370495.5, 710.0, "2", "-2.5", "0x10"}
table.move(values.numbers, 1, #values.numbers, #numbers + 1, numbers)
local singles = matrix.product(numbers)
local few = {0, 1, -1, 2, 10, -7, math.maxinteger, math.mininteger, 0.0, -0.0, 0.5, 2.0, 8.0, 10.0, -2.5, math.huge, values.nan, "3"}
local both = matrix.product(few, few)

for _, name in ipairs(matrix.words "abs ceil floor sqrt modf frexp tointeger type deg rad max min") do
  matrix.sweep(("math.%s(a)"):format(name), singles)
  matrix.sweep(("(math.%s(a))"):format(name), singles)
end
for _, name in ipairs(matrix.words "sin cos tan asin acos atan exp log log10 sinh cosh tanh") do
  matrix.sweep(("(math.%s(a))"):format(name), singles, {digits = 13})
end
for _, name in ipairs(matrix.words "fmod ldexp max min ult") do matrix.sweep(("(math.%s(a, b))"):format(name), both) end
for _, name in ipairs(matrix.words "atan atan2 log pow") do matrix.sweep(("(math.%s(a, b))"):format(name), both, {digits = 13}) end

local ordered = {1, 1.0, 2, -0.0, 0, values.nan}
matrix.sweep("math.max(a, b, c), math.min(a, b, c)", matrix.product(ordered, ordered, ordered))
matrix.sweep("math.log(2.0 ^ a, 2), math.log(10.0 ^ (a % 16), 10)", matrix.product(matrix.range(-70, 70)))

local bounds = {0, 1, -1, 6, 255, 256, 1 << 31, 1 << 32, (1 << 62) + 1, math.maxinteger, math.mininteger, 3.0, 1.5, "4"}
matrix.sweep("math.randomseed(42) return math.random(a), math.random(a), math.random(a), math.random()", matrix.product(bounds))
matrix.sweep("math.randomseed(7) return math.random(a, b), math.random(a, b), math.random(0)", matrix.product(bounds, bounds))
matrix.sweep("local x, y = math.randomseed(a) return x, y, math.random(0)",
  matrix.product {0, -1, math.mininteger, 3.0, 1.5, -1.5, 0x1p53, "12", "0.5"})
matrix.sweep("local x, y = math.randomseed(a, b) return x, y, math.random(0)", matrix.product(bounds, bounds))

matrix.cases("generator", [[
math.randomseed(1) local sum = 0 for _ = 1, 100 do sum = sum + math.random() + math.random(10) + math.random(-5, 5) end return sum
math.randomseed(1) pcall(math.random, 2, 1) pcall(math.random, "x") return math.random(0)
math.randomseed(1) return coroutine.wrap(function() return math.random(0) end)(), math.random(0)
local x, y = math.randomseed() local first = math.random(0) math.randomseed(x, y) return first == math.random(0)
math.random(1, 2, 3)
math.random(nil)
math.random(1, nil)
math.randomseed(nil)
math.randomseed({})
coroutine.wrap(function() return pcall(math.random, 5, 1) end)()
]])
