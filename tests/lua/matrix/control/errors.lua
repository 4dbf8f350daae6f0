-- Raising and catching: levels, error objects and message handlers.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local values = require "values"

raise_at = load([[
local function inner(value, level)
  error(value, level)
end
local function tail(...) return inner(...) end
local function outer(callee, ...)
  callee(...)
end
return function(through_tail, ...)
  return coroutine.resume(coroutine.create(outer), through_tail and tail or inner, ...)
end]], "=levels")()

matrix.sweep("raise_at(a, b, c)", matrix.product({false, true}, matrix.list("x", "a\0b", "", 12, nil, values.table),
  matrix.list(nil, -1, 0, 1, 2, 3, 100, math.maxinteger, (1 << 32) + 1, 2.0, "2", 1.5)))

for _, source in ipairs {
  "pcall(error, a)", "pcall(function() error(a) end)", "xpcall(error, function(...) return select('#', ...), ... end, a)",
  "pcall(assert, false, a)", "assert(a)", "assert(a, 'message', 3)", "xpcall(type, a, 1)", "pcall(a)",
  "coroutine.resume(coroutine.create(error), a)", "coroutine.wrap(error)(a)", "coroutine.wrap(function() error(a) end)()",
  "xpcall(error, function() return a end)",
} do
  matrix.sweep(source, matrix.product(values.all))
end

matrix.cases("protected calls", [[
pcall()
pcall(pcall)
pcall(pcall, pcall, error, "x")
pcall(function(...) return ... end, nil, nil)
pcall(error)
xpcall(print)
xpcall(nil, function(e) return e end)
xpcall(function(...) return ... end, print, 1, nil)
xpcall(error, function() end, "x")
xpcall(error, setmetatable({}, {__call = print}))
xpcall(error, string.upper, "x")
xpcall(function() return pcall(error, "inner") end, function() return "not called" end)
xpcall(function() pcall(error) error("x", 0) end, string.upper)
xpcall(function() xpcall(error, type) error("x", 0) end, string.upper)
xpcall(function() return coroutine.resume(coroutine.create(error), "x") end, string.upper)
xpcall(function() return load(function() error("x", 0) end) end, string.upper)
xpcall(error, function(e) return select(2, pcall(error, e .. "y")) end, "x")
xpcall(error, function(e) if #e < 4 then error(e .. "y", 0) end return e end, "x")
xpcall(function() local secret = 7 error() end, function() return select(2, debug.getlocal(3, 1)) end)
local get local ok = pcall(function() local x = 1 get = function() return x end x = 2 error() end) local a, b, c = 7, 8, 9 return get()
local t = {} pcall(function() t.a, t.b.c, t.d = 1, 2, 3 end) return t
assert()
assert(nil, nil)
assert(false, "%s\0")
error("x", "y")
]])
