-- Every operator on every pair of types, without metamethods.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local singles, pairs_of_values = matrix.product(values.all), matrix.product(values.all, values.all)

for _, operator in ipairs(matrix.words "+ - * / // % ^ & | ~ << >> .. == ~= < <= > >= and or") do
  matrix.sweep("a " .. operator .. " b", pairs_of_values, {digits = operator == "^" and 13 or nil})
end
for _, source in ipairs {
  "-a", "~a", "#a", "not a", "a.x", "a[1]", "a[300]", "a[1.5]", "a:x()", "a()", "'<' .. a .. '>'",
  "if a then return 1 else return 2 end", "local x <close> = a return 1",
} do
  matrix.sweep(source, singles)
end
matrix.sweep("a[b]", pairs_of_values)
matrix.sweep("if type(a) == 'table' then a = {} end a[b] = 1 return a", pairs_of_values)
matrix.sweep("local t = {[a] = b} return t[a], next(t)", pairs_of_values)
matrix.sweep("if a < b then return 1 elseif not (a <= b) then return 2 else return 3 end", pairs_of_values)

local few = matrix.list(nil, 1, 1.5, "x", values.table)
matrix.sweep("a .. b .. c .. d", matrix.product(few, few, few, few), {calls = 50})
