-- Equality, order, length and concatenation of strings on either side of the 40 bytes that are interned.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local function run(length, last) return ("a"):rep(length - 1) .. (last or "a") end

-- Equal long strings are distinct objects.
local strings = {
  "", "a", "b", "a\0", "a\0a", "a\0b", "\xFF", "10", run(20), run(39), run(40), run(40, "b"), run(41), run(41),
  run(41, "b"), run(41, "\0"), run(300), run(300),
}
local both = matrix.product(strings, strings)

for _, source in ipairs {
  "a == b, a ~= b, rawequal(a, b)", "a < b, a <= b, a > b, a >= b", "a .. b, #(a .. b), a .. b == b .. a",
  "({[a] = true})[b], ({[a .. b] = true})[b .. a]",
} do
  matrix.sweep(source, both)
end
for _, constant in ipairs {"a", run(40), run(41)} do
  local source = ("a == @, a ~= @, a < @, @ <= a, ({[a] = 1})[@]"):gsub("@", values.literal(constant))
  matrix.sweep(source, matrix.product(strings), {title = "a constant of " .. #constant .. " bytes"})
end
matrix.sweep("a .. b, b .. a, #(b .. a .. b)", matrix.product(strings, {0, -7, 12345678, 123456789, math.mininteger, 0.5, 1e100}))
