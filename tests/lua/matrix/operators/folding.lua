-- The same edge arithmetic folded by the compiler, with one constant operand, and in a hot loop
-- whose operands only an optimiser knows to be constant.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local literal = values.literal
local edges = {
  0, 1, -1, 3, -8, 32, 63, 64, -64, 0x80000000, 0xFFFFFFFF, (1 << 53) + 1, math.maxinteger, math.mininteger,
  0.0, -0.0, -2.5, 0x1p53, 0x1p63, -0x1p63, math.huge,
}
local operands = matrix.product(edges)

local function run(source) return pcall(assert(load(source, "=case"))) end

for _, operator in ipairs(matrix.words "+ - * / // % & | ~ << >> == < <=") do
  matrix.rows("folded " .. operator, function(row)
    for _, a in ipairs(edges) do
      for _, b in ipairs(edges) do
        row(a, b, run(("return %s %s %s"):format(literal(a), operator, literal(b))))
        row(run(("local a, b, r = %s, %s for _ = 1, 150 do r = a %s b end return r"):format(literal(a), literal(b), operator)))
      end
    end
  end)
  matrix.sweeps("one constant " .. operator, function(sweep)
    for _, constant in ipairs(edges) do
      sweep(("a %s %s"):format(operator, literal(constant)), operands)
      sweep(("%s %s a"):format(literal(constant), operator), operands)
    end
  end)
end

matrix.rows("folded unary", function(row)
  for _, a in ipairs(values.numbers) do
    for _, operator in ipairs {"-", "~", "not", "#", "- -"} do row(operator, a, run("return " .. operator .. literal(a))) end
  end
end)

-- Compilers turn these into multiplications, shifts and masks.
local dividends = matrix.product(values.integers)
matrix.sweeps("division by constants", function(sweep)
  for _, divisor in ipairs {2, 4, 5, 7, 10, 127, 128, 256, 1000, 65521, 1000000007, 0x7FFFFFFF, 1 << 32, 1 << 62} do
    sweep(("a // %d, a %% %d, a // -%d, a %% -%d, a * %d, a / %d"):gsub("%%d", tostring(divisor)):gsub("%%%%", "%%"), dividends)
  end
end)

matrix.rows("loops that cross an edge", function(row)
  for _, edge in ipairs {0, 1 << 31, -(1 << 31), 1 << 32, 1 << 53, math.maxinteger} do
    local x, sum, mixed, below, quotients, floats = edge - 300, 0, 0, 0, 0, 0.0
    for i = 1, 600 do
      x = x + 1
      sum = sum + x % 960 + (x ~ i) % -7
      mixed = mixed ~ (x >> i % 70) ~ (x << i % 70 - 3)
      quotients = quotients + x // 3 + x // -4
      floats = floats + (x - 0.5) % 3
      if math.ult(x, edge) then below = below + 1 end
      if x < edge + 0.0 then below = below + 1000 end
    end
    row(edge, x, sum, mixed, below, quotients, floats)
  end
end)
