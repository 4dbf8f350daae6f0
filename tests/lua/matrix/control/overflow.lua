-- Running out of Lua stack or of C levels is an ordinary error, and the state works afterwards.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

-- Wide frames fill the stack in fewer calls.
function recurse()
  local a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p
  return 1 + recurse()
end

matrix.cases("overflow", [[
pcall(recurse)
select(2, pcall(recurse)) == select(2, pcall(recurse))
xpcall(recurse, function(e) return "handled " .. e end)
xpcall(recurse, recurse)
xpcall(error, error)
xpcall(error, function(e) error(e) end, "x")
coroutine.resume(coroutine.create(recurse))
local t = setmetatable({}, {__index = function(t, k) return t[k] end}) return t.x
local t = setmetatable({}, {__add = function(a, b) return a + b end}) return t + 1
local function f() return string.gsub("x", "x", f) end return pcall(f)
local function f() return assert(pcall(f)) end return (select(2, pcall(f)):match("C stack overflow$"))
local function f() return coroutine.wrap(f)() end return (select(2, pcall(f)):match("C stack overflow$"))
local function f(n) if n == 0 then return "done" end return f(n - 1) end return f(1100000)
local function f(n) return n == 0 and 0 or 1 + f(n - 1) end return f(150000)
]], 0)
