-- Slices and patterns.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local positions = matrix.list(nil, 0, 1, 2, 3, 4, 5, -1, -3, -4, 1.9, -1.9, 2 ^ 31 - 1, -2 ^ 31)
matrix.sweep("('abc'):sub(a, b)", matrix.product(positions, positions))
matrix.sweep("('abc'):byte(a, b)", matrix.product(positions, positions))
matrix.sweep("('abc'):find(a, b, c)", matrix.product({"", "c", "."}, positions, {false, true}))
matrix.sweep("('abc'):match(a, b)", matrix.product({"()", "."}, positions))
matrix.sweep("('abc'):gsub('.', 'x', a)", matrix.product(positions))
matrix.sweep("('abc'):gmatch('.', a)()", matrix.product(positions))
matrix.sweep("select(a, 'x', 'y', 'z')", matrix.product(positions))
matrix.sweep("string.rep(a, b, c)", matrix.product({"", "ab"}, {-1, 0, 1, 3, 2.5}, matrix.list(nil, "", ",", 1)))
matrix.sweep("string.char(a)", matrix.product({-1, 0, 255, 256, 65.9, -0.5, "65"}))

local pieces = matrix.words "a b . %a %z %Z %g %d [ ] ^ $ ( ) * + - ? % %1 %0 %b %f %f[a] %bab [^a] [a-] [%a]"
pieces[#pieces + 1] = "\0"
local patterns, random = {}, matrix.random(11)
for _, pair in ipairs(matrix.product(pieces, pieces)) do patterns[#patterns + 1] = table.concat(pair) end
for _ = 1, 500 do
  local parts = {}
  for i = 1, 2 + random(3) do parts[i] = pieces[random(#pieces)] end
  patterns[#patterns + 1] = table.concat(parts)
end
local rows = matrix.product({"", "aab", "^b\0a]"}, patterns)
matrix.sweep("a:find(b)", rows, {calls = 3})
matrix.sweep("a:match(b)", rows, {calls = 3})
matrix.sweep("a:gsub(b, '<%0>')", rows, {calls = 3})
matrix.sweep("local t = {} for x in a:gmatch(b) do t[#t + 1] = x end return t", rows, {calls = 3})
matrix.sweep("('abc'):gsub(a, b)", matrix.product({"b", "(b)", "()b", "(b"},
  {"%", "%%", "%1", "%2", "%x", "x%", "%\0", 1.5, {b = true}, {b = 1}, {b = {}}, function() return print end, true}), {calls = 3})
matrix.cases("limits", [[
("a"):rep(40):match(("(a)"):rep(33))
#("a"):rep(300):match(("a?"):rep(199))
#("a"):rep(300):match(("a?"):rep(201))
select("#", ("a"):rep(7000):byte(1, -1))
]], 3)
