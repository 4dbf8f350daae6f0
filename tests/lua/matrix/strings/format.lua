-- `string.format`: every conversion by flags, width, precision and argument.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local flags = {"", "-", "+", " ", "#", "0", "-0", "+0", "#0", "+ ", "-+ #0"}
local widths = {"", "1", "12", "99", "100"}
local precisions = {"", ".", ".0", ".3", ".17", ".99", ".100"}

local integers = matrix.list(0, 42, -42, math.mininteger, 3.0, 1.5, "7", "x")
local floats = matrix.list(0.0, -0.0, 2.5, -1e-5, 123456789.125, 1e100, math.huge, values.nan, 7, "x")
local arguments = {
  d = integers, i = integers, u = integers, o = integers, x = integers, X = integers,
  e = floats, E = floats, f = floats, g = floats, G = floats, a = floats, A = floats,
  c = matrix.list(65, 0, 256 + 66, -1, 1.5, "x"),
  s = matrix.list("", "hello", "a\0b", ("long"):rep(30), 1.5, nil, true),
  q = matrix.list("x", 1), p = matrix.list(nil, 1, true), F = {1.5},
}

for verb in ("diuoxXeEfFgGaAcsqp"):gmatch(".") do
  local specifications = {}
  for _, row in ipairs(matrix.product(flags, widths, precisions)) do
    specifications[#specifications + 1] = "%" .. table.concat(row) .. verb
  end
  matrix.rows("%" .. verb, function(row)
    local list = arguments[verb]
    for _, specification in ipairs(specifications) do
      for i = 1, list.n or #list do row(specification, pcall(string.format, specification, list[i])) end
    end
  end)
end

for _, specification in ipairs(matrix.words "%d %5d %02x %s %5s %-5s| %.2f %g %.14g %q %c") do
  matrix.sweep(("string.format(%q, a)"):format(specification), matrix.product(values.all))
end
matrix.sweep("string.format('%q', a)", matrix.product(values.numbers), {title = "%q of numbers"})

matrix.rows("every byte as a conversion", function(row)
  for code = 0, 255 do
    local char = string.char(code)
    row(pcall(string.format, "%" .. char, 1))
    row(pcall(string.format, "%5" .. char .. "d", 1))
  end
end)

matrix.rows("%q of every byte", function(row)
  for code = 0, 255 do
    local char = string.char(code)
    for _, text in ipairs {char, char .. "1", "a" .. char .. "b", char .. char} do
      local quoted = string.format("%q", text)
      row(quoted, load("return " .. quoted)() == text)
    end
  end
end)

matrix.cases("shapes", [[
string.format(""), string.format("%%"), string.format("a\0b%d\0", 1), string.format("%s", 1, "extra"), string.format(12)
string.format("%")
string.format("%", 1)
string.format("%5", 1)
string.format("%5%", 1)
string.format("%d %d", 1)
string.format("%d %y", "x", 1)
string.format("%y %d", 1, "x")
string.format("%ld", 1)
string.format("%*d", 1, 1)
string.format("%1$d", 1)
string.format("%1.2.3f", 1)
string.format("%-----d|", 1)
string.format("%" .. ("0"):rep(20) .. "d", 1)
string.format("%" .. ("0"):rep(21) .. "d", 1)
string.format("%d", "3.5")
string.format("%d %x", "0x10", "1e2")
string.format("%.0f %.0f %.0f %.0f %.1f %.2f", 0.5, 1.5, 2.5, -0.5, 0.25, 1.005)
string.format("%g %g %g %g %#g", 100000, 1000000, 0.0001, 0.00001, 999999.4)
string.format("%a %a %.0a %.1a %A", 5e-324, 2.2250738585072014e-308, 1.5, 1.03125, 255.5)
#string.format("%99.99f", -1.7976931348623157e308)
local nan = string.unpack("<d", "\0\0\0\0\0\0\xF8\xFF") return string.format("%f %5g %E %q %s", nan, nan, nan, nan, nan)
string.format("%s|%5s|%.2s", setmetatable({}, {__tostring = function() return "abc" end}), nil, false)
string.format("%s", setmetatable({}, {__tostring = function() return ("<%d>"):format(1) end}))
string.format("%s", setmetatable({}, {__name = "Named"}))
local t = {} return string.format("%p", t) == tostring(t):sub(8), #string.format("%40p", t), string.format("%p", t) == string.format("%p", {})
string.format("%p", "short") == string.format("%p", "sho" .. "rt"), string.format("%p", print) == string.format("%p", print)
]])
