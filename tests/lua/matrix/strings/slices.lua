-- The string functions that take no pattern, comparison and concatenation.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local max, min = math.maxinteger, math.mininteger
local long = ("0123456789"):rep(5)
local subjects = {"", "a", "hello", "a\0\255Z", long, 12345, -1.5}
local positions = matrix.list(nil, 0, 1, 2, 5, 6, 41, -1, -2, -5, -6, 1 << 31, (1 << 32) + 1, -(1 << 32) - 1, max, min, 2.0, "2", 1.5)

for _, source in ipairs {"string.sub(a, b, c)", "string.byte(a, b, c)", "(string.byte(a, b, c))"} do
  matrix.sweep(source, matrix.product(subjects, positions, positions))
end
for _, source in ipairs {"a:sub(b)", "a:sub(b, b)", "a:byte(b)", "(a:byte(b))", "local x, y = a:byte(b) return x, y"} do
  matrix.sweep(source, matrix.product(subjects, positions))
end
matrix.sweep("string.len(a), string.reverse(a), string.upper(a), string.lower(a)", matrix.product(subjects))
matrix.sweep("local s = string.char(a) return s, s:upper(), s:lower(), s:byte()", matrix.product(matrix.range(-2, 257)))
local codes = matrix.list(nil, 0, 255, 256, (1 << 32) + 65, 65.0, "66", 1.5)
matrix.sweep("string.char(a, b)", matrix.product(codes, codes))
matrix.sweep("string.rep(a, b, c)", matrix.product(subjects, {-1, 0, 1, 2, 41, min, 2.0, "3"}, matrix.list(nil, "", ",", "\0\0", 0)))

local texts = {"", "a", "b", "A", "aa", "a\0", "a\0a", "a\0b", "\0", "\127", "\128", "\255", "10", "9", long, long .. "\0", long .. "a"}
matrix.sweep("a < b, a <= b, a == b, a .. b", matrix.product(texts, texts))

matrix.rows("equal strings across the short-string limit", function(row)
  for length = 36, 44 do
    local built = ""
    for i = 1, length do built = built .. (i - 1) % 10 end
    local cut, joined = long:sub(1, length), table.concat {long:sub(1, 9), long:sub(10, length)}
    local t = {[built] = length}
    row(built == cut, rawequal(cut, joined), t[cut], t[joined], t[load("return '" .. cut .. "'")()])
  end
end)

matrix.rows("appending leaves earlier strings alone", function(row)
  local random, versions = matrix.random(2), {long}
  for i = 1, 400 do
    local base = versions[random(4) == 1 and random(#versions) or #versions]
    versions[#versions + 1] = random(9) == 1 and i .. base or base .. i
  end
  for _, version in ipairs(versions) do row(version, #version, version:find("%d$"), version:byte(-1, #version + 1)) end
end)

matrix.cases("sizes", [[
local s = (" "):rep(50) .. 12 local longer = s .. 34 return tonumber(s), s + 0, tonumber(longer), s < longer
local s = ("-"):rep(50) .. "\nreturn 1" local longer = s .. "2" return load(s)(), load(longer)()
local s = ("x"):rep(50) .. "y" local twice = s .. s return #s, #twice, #(twice .. twice .. s)
("x"):rep(math.maxinteger)
("xx"):rep(1 << 62)
(""):rep(math.maxinteger, "xx")
]] .. (matrix.is_55 and "" or [[
("x"):rep(1 << 31)
("x"):rep(1 << 30, "y")
]]) .. [[
#(""):rep(1000), #("ab"):rep(1000, "c")
select("#", ("x"):rep(100000):byte(1, -1))
("x"):rep(1000001):byte(1, -1)
]], 2)
