-- Text to number and number to text, through every door.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local numerals = matrix.words [[
  0 1 007 10 1. .5 1.5 . .. 1..2 1e 1e+ 1e2 1E-2 1e+02 1.e1 .e1 e1 1e1.5 1e308 1e309 1e-323 1e-324 2.4703282292062328e-324
  1e99999999999999999999 0e999999 1f 1L 1LL 1ULL 1i 1_000 1,5 0b1 0o7 inf nan infinity 1n NaN - -- +- 1- 1+1
  0x 0x0 0X1f 0xg 0x. 0x.8 0x8. 0x1p 0x1p4 0x1P-1 0x.1p+4 0x1e+1 0xep1 0x1p1024 0x1p-1074 0x1p-1075 0x1.8p-1075 0x1.fffffffffffff8p0
  0x7fffffffffffffff 0x8000000000000000 0xffffffffffffffff 0x10000000000000001 0x10000000000000001.0 0x1p99999999999
  2147483648 4294967296 9007199254740993 9007199254740993.0 9007199254740993.00000000000001 9223372036854775807
  9223372036854775808 9223372036854775809 18446744073709551616 92233720368547758080 0.1 0.30000000000000004
  1.7976931348623157e308 1.7976931348623159e308 2.2250738585072011e-308 00000000000000000000000001
]]
-- musl's `strtod` drops the sign of this one, and Perilune does not.
for index = #numerals, 1, -1 do
  if numerals[index] == "0x1p-1075" and require("show").is_musl() then table.remove(numerals, index) end
end
for _, extra in ipairs {"", "1 2", "1\0", "\0001", "\xA01", "\u{661}", "1" .. ("0"):rep(199), "1" .. ("0"):rep(200),
  "0." .. ("0"):rep(400) .. "1e401", "0x" .. ("f"):rep(300), "0x0." .. ("0"):rep(300) .. "1p1204"} do
  numerals[#numerals + 1] = extra
end

local decorated = matrix.product({"", "-", "+", "- ", " \t\n\v\f\r"}, numerals, {"", " \n"})
for _, source in ipairs {"tonumber(a .. b .. c)", "(a .. b .. c) * 1", "math.tointeger(a .. b .. c)", "math.ult(a .. b .. c, 10)"} do
  matrix.sweep(source, decorated)
end
matrix.sweep("local f, message = load('return ' .. a, '=n') if f then return f() end return message", matrix.product(numerals), {title = "in source"})

local file <close> = io.tmpfile()
matrix.rows("read from a file", function(row)
  for _, parts in ipairs(decorated) do
    local start = file:seek("end")
    file:write(table.concat(parts))
    file:seek("set", start)
    row(table.concat(parts), file:read("n"), file:read("a"))
  end
end)

local digits = {"0", "1", "10", "-10", "+10", " 11 ", "7", "9", "a", "F", "z", "Zz", "", "-", "1.0", "0x10", "1e1", "1 1", "1\0",
  "ffffffffffffffff", "10000000000000000", ("1"):rep(70), "\xE9"}
matrix.sweep("tonumber(a, b)", matrix.product(digits, matrix.range(0, 38)))
matrix.sweep("tonumber(a, b)", matrix.product(values.all, matrix.list(nil, 10, 16.0, "2", 1.5, 99, (1 << 32) + 10, true)), {title = "argument types"})

local function texts(x) return tostring(x), x .. "", table.concat {x}, ("%s %q"):format(x, x) end

matrix.rows("edge numbers as text", function(row)
  for _, number in ipairs(values.numbers) do row(texts(number)) end
  row(texts(values.negative_nan))
end)
matrix.rows("powers of ten and their neighbours", function(row)
  for exponent = -324, 308 do
    for _, mantissa in ipairs {"1", "9.9999999999999", "9.99999999999995", "1.00000000000005", "-1.5"} do
      row(tostring(tonumber(mantissa .. "e" .. exponent)))
    end
  end
  local power = 1
  for _ = 0, 18 do
    row(texts(power - 1), texts(-power), texts(power + 0.0), texts(power - 0.5), texts(power - 1.0))
    power = power * 10
  end
end)
matrix.rows("random floats as text", function(row)
  local random = matrix.random(3)
  for _ = 1, 2500 do
    local any = string.unpack("d", string.pack("j", random()))
    local usual = (random() >> random(60)) / (1 << random(40))
    row(tostring(any), tostring(usual), ("%.17g %.3f %e %g %a"):format(any, usual, any, usual, any), tonumber(tostring(usual)))
    row(tostring(random(100000) / 100), tostring(random() >> random(63)), tostring(random(1 << 47) + 0.5))
  end
end)
