-- Which metamethod an operator picks, what it receives, and what becomes of its results.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

local events = matrix.words "add sub mul div idiv mod pow band bor bxor shl shr concat eq lt le unm bnot len call index newindex"

local function object(name, only, result)
  local metatable = {}
  for _, event in ipairs(only) do
    metatable["__" .. event] = function(...)
      local parts = {name, event}
      for i = 1, select("#", ...) do parts[i + 2] = tostring(math.type((select(i, ...))) or type((select(i, ...)))) end
      trace = trace .. table.concat(parts, " ") .. ":" .. matrix.show((...)) .. ";"
      return result, "dropped"
    end
  end
  return matrix.name(setmetatable({}, metatable), name)
end

local left = object("left", events, 0)
local file = io.tmpfile()
file:close()
debug.setmetatable(matrix.name(file, "userdata"), getmetatable(left))
local operands = matrix.list(
  left, object("right", events, false), object("only_lt", {"lt"}, nil), file,
  matrix.name(setmetatable({}, getmetatable(left)), "twin"), values.table, nil, 2, 1.5, "3", "x")
local both = matrix.product(operands, operands)

local function traced(expression) return "trace = '' local r, s = " .. expression .. " return r, s, trace" end

for _, operator in ipairs(matrix.words "+ - * / // % ^ & | ~ << >> .. == ~= < <= > >=") do
  matrix.sweeps(operator, function(sweep)
    sweep(traced("a " .. operator .. " b"), both, {digits = 13, calls = 120})
    for _, constant in ipairs {"1", "-1", "0", "1000", "2.0", "'7'"} do
      local objects = matrix.product {operands[1], operands[3]}
      sweep(traced(("a %s %s"):format(operator, constant)), objects, {calls = 120})
      sweep(traced(("(%s) %s a"):format(constant, operator)), objects, {calls = 120})
    end
  end)
end
for _, expression in ipairs {"-a", "~a", "#a", "a.key", "a[1]", "a[1.0]", "a()", "a(nil, 1)", "1 .. 2 .. a .. 3 .. 4", "a .. a .. a"} do
  matrix.sweep(traced(expression), matrix.product(operands), {title = expression})
end
