-- Numbers from text and to text.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local texts = matrix.words [[
  0 -0 +1 1. .5 . 1e 1e+ 1e1 1E-1 1e400 1e-400 0x 0x. 0x.8 0x1p4 0x1P-1 0x1p 0X1F 0xfffffffffffffffff 0x7fffffffffffffff
  0b 0b101 0B1 0b2 0b1.1 010 9007199254740993 18446744073709551616 inf -inf infinity INF infinit nan -nan NaN 1LL 1i 1f
  --1 +-1 1_0 zz Z 7fffffff ffffffffffffffff 10000000000000000 -ff 0x-1 1,5 4.9e-324 2.4e-324 1.7976931348623159e308
  1e1048575 1e1048576 1e-1048575 1e-1048576 0x1p1048575 0x1P1048576 1e0001048575 0e9999999 0x1e1048576 1e99999999999
]]
for _, text in ipairs {"", " ", " 1 ", "\t1\n", "1 1", "1\0", "\0", "- 1", "1e 1", "\v1\f"} do texts[#texts + 1] = text end
matrix.sweep("tonumber(a, b)", matrix.product(texts, matrix.list(nil, 10, 2, 8, 16, 36)), {calls = 3})
for _, source in ipairs {"a + 0", "-a", "math.abs(a)", "bit.tobit(a)", "('%g'):format(a)", "load('return ' .. a, '=s')()"} do
  matrix.sweep(source, matrix.product(texts), {calls = 3})
end

local numbers = {
  0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 0.125, 0.375, 1e-5, 0.0001, 123456.789, 99999.5, 1234567890123.25, 2 ^ 31, -2 ^ 31,
  2 ^ 32 + 5, 2 ^ 53, 1e14, 1e15 + 5, 1e100, 2 ^ 63, -2 ^ 63, 2 ^ 64, 5e-324, 1.7976931348623157e308, math.huge, -math.huge,
  0 / 0, 0.1, 1 / 3, 25, 255, 100000000000005, 0.49999999999999994, -0.25,
}
for _, source in ipairs {
  "tostring(a)", "a .. ''", "table.concat {a}", "math.floor(a)", "math.ceil(a)", "math.modf(a)", "math.frexp(a)", "math.abs(a)",
  "math.sqrt(a)", "bit.tobit(a)", "bit.tohex(a)", "bit.bnot(a)",
} do
  matrix.sweep(source, matrix.product(numbers))
end
local operands = {0, -0.0, 1, -1, 3, -7, 0.5, 2 ^ 31, 2 ^ 53, math.huge, -math.huge, 0 / 0}
for _, source in ipairs {"math.max(a, b)", "math.min(a, b)", "math.max(a, b, 1)", "math.fmod(a, b)", "math.pow(a, b)", "math.log(a, b)"} do
  matrix.sweep(source, matrix.product(operands, operands), {digits = 13})
end

for _, conversion in ipairs(matrix.words "d i u o x X c e E f F g G a A s q") do
  local formats = {}
  for _, flags in ipairs {"", "-8", "+", " ", "#", "08", ".0", ".1", ".2", "12.3", "#.0", "+08.3", ".20", "--5", "0-+5"} do
    formats[#formats + 1] = "%" .. flags .. conversion
  end
  local values = {"x", "1", "", "a\0b\n\r\"\\\0011\200\127", true, {}, 65LL, -1ULL}
  for _, number in ipairs(numbers) do
    -- Past 64 bits, the integer depends on the processor.
    if conversion:find("[eEfFgGaAsq]") or math.abs(number) < (conversion == "c" and 2 ^ 31 or 2 ^ 63) then values[#values + 1] = number end
  end
  if conversion == "q" or conversion == "s" then table.remove(values, 6) end
  matrix.sweep("string.format(a, b)", matrix.product(formats, values), {title = "%" .. conversion, calls = 3})
end
matrix.sweep("string.format(a, 1)", matrix.product(matrix.words [[
  % %% %5% %- %5 %. %100d %.100f %99.99f %l %ld %hd %*d %y %n %C %S %5.5.5d %------d %\ a%db%d %p
]]), {calls = 3})
matrix.sweep("string.format(a, b)", matrix.product({"%p", "%8p", "%-8p|"}, matrix.list(nil, true, 1)), {calls = 3})
