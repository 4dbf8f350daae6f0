-- `string.pack`, `unpack` and `packsize`: every option by value, byte order and alignment.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local orders = {"<", ">", "=", ""}
local integer_options = matrix.words "b B h H i I l L j J T"
for size = 0, 17 do
  integer_options[#integer_options + 1] = "i" .. size
  integer_options[#integer_options + 1] = "I" .. size
end
local integers = {0, 1, -1, math.maxinteger, math.mininteger, 2.0, 1.5, "3"}
for bits = 7, 56, 8 do
  for _, edge in ipairs {(1 << bits) - 1, 1 << bits, -(1 << bits), -(1 << bits) - 1, (2 << bits) - 1, 2 << bits} do
    integers[#integers + 1] = edge
  end
end

local ROUND_TRIP = "local s = string.pack(a .. b, c) return s, string.unpack(a .. b, s)"
matrix.sweep(ROUND_TRIP, matrix.product({"<", ">"}, integer_options, integers), {title = "integers"})
matrix.sweep(ROUND_TRIP, matrix.product(orders, {"f", "d", "n"}, values.numbers), {title = "floats"})
matrix.sweep(ROUND_TRIP, matrix.product(orders, matrix.words "z s s1 s2 s9 s16 s0 s17 c c0 c1 c3 c300",
  matrix.list("", "abc", "a\0b", ("x"):rep(255), ("x"):rep(256), 12, nil, true)), {title = "strings"})

local data = {"", "\1", ("\0"):rep(17), ("\255"):rep(17), ("\128"):rep(17), ("\0"):rep(8) .. ("\255"):rep(9), "\2abcdefghijklmnop\0"}
matrix.sweep("string.unpack(a .. b, c)", matrix.product({"<", ">"}, integer_options, data))
matrix.sweep("string.unpack(a, b, c)", matrix.product(matrix.words "B z s1 s c0 c2 x !4i4 !Xi8 d BB", data,
  matrix.list(nil, 0, 2, 17, 18, 19, -1, -100, math.maxinteger, math.mininteger)))

matrix.sweep("local f = a .. b .. c return string.pack(f, 1, 2), string.packsize(f)",
  matrix.product(matrix.words "< ! !1 !2 !3 !4 !8 !16 !17 !0", {"b", "bx", "i3", "c3", " "},
    matrix.words "h i3 i4 i8 i16 f d c2 s2 z x Xh Xi3 Xi16 Xd X XX Xz Xc1 Xx X! Xs4"), {title = "alignment"})

matrix.sweep("local f = string.char(a) return pcall(string.packsize, f), pcall(string.pack, f, 1)",
  matrix.product(matrix.range(0, 255)), {title = "every byte as an option"})

matrix.cases("shapes", [[
string.pack("c2")
string.pack("i4i4", 1)
string.pack("b\0b", 1, 2), string.packsize("i4\0z")
string.pack("<i2>i2=i2", 1, 1, 1)
string.pack("by", "x")
string.unpack("", "")
string.packsize("c2147483639")
string.packsize("c2147483647")
string.packsize("c2147483639c8")
string.packsize("c2147483639c9")
string.packsize("c99999999999999999999")
string.pack("i99999999999999999999", 1)
select("#", string.unpack(("b"):rep(300), ("x"):rep(300)))
]])
