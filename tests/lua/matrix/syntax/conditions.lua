-- Every small expression of `and`, `or`, `not` and comparison, as a value and as a condition.
-- Their jumps are where a compiler is most easily wrong without crashing.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local operands = matrix.list(nil, false, 0)
local rows = matrix.product(operands, operands, {false, "c"})

local function combine(lefts, rights)
  local list = {}
  for _, parts in ipairs(matrix.product(lefts, {" and ", " or "}, rights)) do list[#list + 1] = table.concat(parts) end
  return list
end

local function wrapped(list, prefix)
  local result = {}
  for i, expression in ipairs(list) do result[i] = prefix .. "(" .. expression .. ")" end
  return result
end

local two = combine({"a", "not a", "nil", "1", "a == 0"}, {"b", "false", "b ~= nil"})
local families = {
  {"two operands", two},
  {"three in a row", combine(two, {"c", "not c"})},
  {"grouped on the right", combine({"c"}, wrapped(two, ""))},
  {"negated group", combine(wrapped(two, "not "), {"c"})},
}

for _, use in ipairs {"return @", "a = @ return a", "if @ then return 1 end return 2", "local t = {x = @} return t.x, (@) == b"} do
  for _, family in ipairs(families) do
    matrix.sweeps(use .. ", " .. family[1], function(sweep)
      for _, expression in ipairs(family[2]) do sweep((use:gsub("@", expression)), rows, {calls = 30}) end
    end)
  end
end
