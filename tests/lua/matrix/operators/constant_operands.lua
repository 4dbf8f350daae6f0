-- Every operator with a constant on either side. Small integers, other numbers and strings each
-- have opcodes of their own, and commutative operators swap their operands.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local operands = matrix.product(values.all)
local constants = matrix.words [[0 1 -1 128 -128 129 2.0 -0.5 1e100 '10' 'x' nil true]]

for _, operator in ipairs(matrix.words "+ - * / // % ^ & | ~ << >> .. == ~= < <= > >=") do
  local options = {digits = operator == "^" and 13 or nil, calls = 120}
  matrix.sweeps(operator, function(sweep)
    for _, constant in ipairs(constants) do
      sweep(("a %s (%s)"):format(operator, constant), operands, options)
      sweep(("(%s) %s a"):format(constant, operator), operands, options)
    end
  end)
end
