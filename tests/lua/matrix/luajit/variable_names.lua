-- The variable that an error names, by where the value came from and what was done to it.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local SETUP = "local v, t, yes, key, n = ... "
local places = {
  "v", "up", "constant", "global", "t.field", "t.inner.field", "upt.field", "t[1]", "t[255]", "t[256]", "t[-1]", "t[1.5]",
  "t[true]", "t[key]", "t[n]", "t[key .. '']", "t[constant_key]", "t['two words']", "t['a\\0b']", "t." .. ("long"):rep(11),
  ("long"):rep(11), "_G.global", "(v)", "(yes and v)", "(t.none or t.field)",
  "(yes and t.field or t.inner.field)", "get()", "(...)", "({}).none", "'text'", "1.5", "nil", "({})", "(v == v)",
}
local uses = {
  "return @.x", "@.x = 1", "return @[1]", "return @[key]", "@()", "return @()", "@:method()", "return @ + 1", "return 1.5 * @",
  "return n - @", "return -@", "return #@", "return @ .. 'x'", "return 'x' .. n .. @",
  "return @ < 1", "for _ = 1, @ do end", "for _ in @ do end",
}

local function run(value, body, padding)
  local t = setmetatable({inner = {field = value}}, {__index = function(_, key) if key ~= "none" then return value end end})
  local env = setmetatable({_G = {global = value}}, {__index = function() return value end})
  local source = "local up, upt, get = ... local constant, constant_key = 'text', 'field' " ..
    "return function(...) " .. padding .. SETUP .. body .. " end"
  local chunk = assert(load(source, "=s", "t", env))
  return chunk(value, t, function() return value end), value, t, true, "field", 7
end

-- Past 255 constants, names are loaded into registers before they are used.
local many_constants = {}
for i = 1, 300 do many_constants[i] = i + 0.5 end
local PADDING = "do local _ = {" .. table.concat(many_constants, ", ") .. "} end "

local function fill(use, place)
  local operand = place:find("^[%a_(]") and place ~= "nil" and place or "(" .. place .. ")"
  return "do " .. use:gsub("@", {["@"] = operand}) .. " end"
end

for _, use in ipairs(uses) do
  matrix.rows(use, function(row)
    for _, place in ipairs(places) do
      local body = fill(use, place)
      for _, value in ipairs {false, 1.5, {}} do row(body, value, pcall(run(value, body, ""))) end
      row(body, pcall(run(nil, body, PADDING)))
    end
  end)
end

matrix.cases("examples", [[
local a = {} a.b.c = 1
local a = {} a:b()
local a = {b = {}} a.b.c.d()
local a do local b = 1 end local c return c.x
local a = nil do local a = {} return a.x.y end
local a, b = "x", {} return a .. b
local a, b = {}, {} return a .. b
local a, b = {}, nil return a + b
local t = setmetatable({}, {__index = 1}) return t.x
local t = setmetatable({}, {__index = function(t, k) return k.x.y end}) return t.x
local t = setmetatable({}, {__call = 1}) t()
local s = "x" s.y = 1
local s = "x" s:missing()
local t = {} t[nil] = 1
local t = {[0 / 0] = 1}
local n = 0 return 1 % n
local s = string.rep s()
local t = {rep = string.rep} t:rep(1)
local t = {string.rep} t[1]()
("x"):rep({})
setmetatable({}, {__index = string.rep}).x
setmetatable({}, {__add = string.rep}) + 1
for _ in string.rep do end
string.gsub("x", "x", string.rep)
pcall(io.stdout.write)
pcall(setmetatable)
]])

matrix.cases("lines", [[
local a = {}
  return 1 +
  a
  + 2
local a = {}
  return "x" ..
  a ..
  "y"
local a = {}
  return 1
  <
  a
local a = {}
  return -
  a
local a = {}
  return a
  .b
  .c
  .d
local a = {}
  a
  :b(
  1,
  2)
local a = {}
  a.b.c
  =
  1
for i = 1,
  "x"
  do
  end
for k in
  1,
  2 do
  end
local t = {
  1,
  [nil] = 2,
  3}
function missing
  .name()
  end
]])
