-- Arithmetic and comparison around 2^31, 2^32, 2^53 and 2^63, on variables.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local singles, both = matrix.product(values.numbers), matrix.product(values.numbers, values.numbers)

for _, source in ipairs {
  "a + b, a - b, a * b, a / b", "a // b", "a % b", "a & b, a | b, a ~ b", "a << b, a >> b",
  "a == b, a ~= b, a < b, a <= b, a > b, a >= b, rawequal(a, b)", "math.ult(a, b)", "math.fmod(a, b)",
  "math.min(a, b), math.max(a, b)", "({[a] = true})[b]", "(a ~ b) % 960, (a ~ b) >> 32, (a * b) // 3",
} do
  matrix.sweep(source, both)
end
matrix.sweep("a ^ b", both, {digits = 13})
for _, source in ipairs {
  "-a", "~a", "a + 0.0", "a | 0", "a ^ 2, a ^ 1, a ^ 0, a ^ -1, a ^ 0.5", "a * 0, a * -1, a * 1, a - a, 0 - a, a - 0, a + 0",
  "math.abs(a)", "math.floor(a), math.ceil(a)", "math.tointeger(a)", "math.modf(a)", "a .. ''",
  "('%d'):format(a)", "('%x'):format(a)", "next({[a] = 1})",
} do
  matrix.sweep(source, singles, {digits = source:find("^", 1, true) and 13 or nil})
end

matrix.rows("integers against floats beside the edges", function(row)
  for _, edge in ipairs {1 << 53, -(1 << 53), math.maxinteger - 1100, math.mininteger + 1100} do
    for integer = edge - 1100, edge + 1100, 11 do
      local float = integer + 0.0
      row(integer, integer == float, integer < float, integer <= float, float < integer, float <= integer,
        ({[integer] = true})[float])
    end
  end
end)
