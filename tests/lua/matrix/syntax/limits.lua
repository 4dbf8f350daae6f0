-- The compiler at and just past each of its limits, and code large enough to need wide operands.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local function series(count, shape, separator)
  local parts = {}
  for i = 1, count do parts[i] = shape:gsub("@", i) end
  return table.concat(parts, separator or " ")
end

local function outcome(source)
  local _, chunk, message = pcall(load, source, "=s")
  if not chunk then return nil, message end
  return pcall(chunk)
end

local function report(title, sizes, source_for)
  for _, size in ipairs(sizes) do matrix.print(title .. " " .. size, outcome(source_for(size))) end
end

report("locals", {200, 201}, function(n) return series(n, "local v@ = @") .. " return v200" end)
report("constant locals", {200, 201}, function(n) return series(n, "local v@ <const> = @") .. " return v200" end)
report("parameters", {200, 201}, function(n) return "\nreturn (function(" .. series(n, "p@", ",") .. ") return p200 end)()" end)
report("locals before a numeric for", {196, 197}, function(n) return series(n, "local v@") .. " for i = 1, 1 do return i end" end)
report("locals before a generic for", {195, 196}, function(n) return series(n, "local v@") .. " for k in next, {1} do return k end" end)
report("locals in turn", {32767, 32768}, function(n) return ("do local v end "):rep(n) end)
report("upvalues", {255, 256}, function(n)
  return series(150, "local a@ = 1") .. " return (function() " .. series(n - 150, "local b@ = 1") ..
    "\nreturn (function() return " .. series(150, "a@", "+") .. "+" .. series(n - 150, "b@", "+") .. " end)() end)()"
end)
report("arguments", {252, 253, 254}, function(n) return "return math.max(" .. series(n, "@", ",") .. ")" end)
report("results", {253, 254, 255}, function(n) return "return select('#', (function() return " .. series(n, "@", ",") .. " end)())" end)
report("assignment targets", {150}, function(n) return "local t = {} " .. series(n, "t[@]", ",") .. " = " .. series(n // 2, "@", ",") .. " return #t" end)
report("pending gotos", {32767, 32768}, function(n) return ("goto out "):rep(n) .. "x x" end)
report("for body", {131070, 131071}, function(n) return "local a, b for _ = 1, 1 do " .. ("a = b "):rep(n) .. "end" end)
report("functions", {131071, 131072}, function(n) return "local f " .. ("f = function() end "):rep(n) end)

-- How deep nesting may go differs between runtimes; that it ends in this error does not.
for _, nesting in ipairs {
  {"return ", "(", "1", ")"}, {"return #", "{", "1", "}"}, {"return ", "- ", "1", ""}, {"return ", "1 ^ ", "1", ""},
  {"return #(", "'a' .. ", "'a')", ""}, {"", "do ", "return 1", " end"}, {"", "if true then ", "return 1", " end"},
  {"local a ", "a, ", "a = 1", ""},
} do
  report("nested " .. nesting[2], {90, 100000}, function(n) return nesting[1] .. nesting[2]:rep(n) .. nesting[3] .. nesting[4]:rep(n) end)
end

report("items", {49, 50, 51, 255, 256, 257, 306, 70000}, function(n)
  return "local t = {" .. series(n, "@", ",") .. ", table.unpack {'x', 'y'}} return #t, t[" .. n .. "], t[#t]"
end)
report("constants", {254, 255, 256, 131072}, function(n)
  return "local _ = {" .. series(n, "@.5", ",") .. "} local t = {key = 0.25} function t:get() return self.key end " ..
    "return t:get() + 0.125, t.key == 0.25, t.absent.field"
end)
report("branches", {2000}, function(n) return "local x = 1999 if false then " .. series(n, "elseif x == @ then return @") .. " end" end)
report("terms", {5000}, function(n) return "local x = 1 return " .. series(n, "x", "+") .. ", " .. series(n, "x", " and ") end)
report("blank lines", {126, 127, 128, 129, 70000}, function(n) return "local t = {}" .. ("\n"):rep(n) .. "return t.x.y" end)
report("name length", {40, 41, 100000}, function(n) return ("local N = {N = 1} return N.N"):gsub("N", ("n"):rep(n)) end)
