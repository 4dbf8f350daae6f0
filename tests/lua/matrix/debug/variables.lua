-- Reading and writing locals, upvalues and user values through the debug library.
package.path = "../../support/?.lua"
local matrix = require "matrix"

-- The named locals of the caller, or of a level of `thread`. Temporaries are the compiler's own.
function locals(thread, level)
  local list = {}
  for index = 1, math.huge do
    local name, value = debug.getlocal(thread or coroutine.running(), level or 2, index)
    if not name or name == "(temporary)" then return table.concat(list, " ") end
    list[index] = name .. "=" .. matrix.show(value)
  end
end

function set_local(index, value) return (debug.setlocal(2, index, value)) end

function suspended(body, ...)
  local thread = coroutine.create(body)
  coroutine.resume(thread, ...)
  return thread
end

matrix.cases("locals", [[
local a, b, c = 1, 2.5 return (locals())
local a = 1 do local b = 2 end local a = "again" return (locals())
local a <const>, b <const>, c <close> = 1, 2, nil local folded <const> = 3 return (locals())
local a = locals() return a
local function f() return (locals()) end local t = {m = function(self, x) return (locals()) end} return f(), t:m(1, 2)
local t = {1, 2} local unused = {x = t} local sum = t[1] + t[2] return (locals())
for i = 10, 20, 5 do return (locals()) end
for i = 1.0, 2 do return (locals()) end
for k, v in next, {7} do return (locals()) end
local last for i, v in ipairs {7, 8} do last = nil last = locals() end return last
local last for k, v in pairs {7, 8} do last = nil last = locals() end return last
local r repeat local x = 1 until (function(v) r = v return true end)(locals()) return r
local a = 1 local name = set_local(1, "changed") return name, a
local a = 1 local function get() return a end set_local(1, 2.5) return get(), a + 1
local a, sum = 1, 0 for i = 1, 5 do if i == 4 then set_local(1, 0.5) end sum = sum + a end return sum
local t = {} for i = 1, 3 do set_local(5, i * 10) t[#t + 1] = i end return t
local t = {x = 1} set_local(1, {x = 2}) return t.x
local a = 1 return debug.getlocal(1, 0), debug.getlocal(1, 200), debug.getlocal(1, -1), debug.setlocal(1, 200, 1)
(function(a, ...) return debug.getlocal(1, -1), debug.getlocal(1, -3), debug.getlocal(1, -2) end)(1, 2, 3)
(function(...) local name = debug.setlocal(1, -2, "x") return name, debug.setlocal(1, -3, "y"), ... end)(1, 2)
local function f(a, b, ...) local c end return debug.getlocal(f, 1), debug.getlocal(f, 2), debug.getlocal(f, 3), debug.getlocal(f, -1), debug.getlocal(print, 1)
debug.getlocal(0, 1)
debug.getlocal(0, 2)
load(string.dump(function(a) return debug.getlocal(1, 1) end, true))(5)
debug.getlocal(100, 1)
debug.getlocal(-1, 1)
debug.getlocal(1)
debug.getlocal("x", 1)
debug.setlocal(100, 1, 1)
debug.setlocal(1, 1)
debug.setlocal(print, 1, 1)
locals(suspended(function(a) local b = a * 2 coroutine.yield() end, 4), 1)
locals(suspended(function(a) local b = a * 2 error("x") end, 4), 1)
local co = suspended(function(a) coroutine.yield() return a + 1 end, 4) return debug.setlocal(co, 1, 1, 0.5), coroutine.resume(co)
debug.getlocal(coroutine.create(print), 0, 1)
debug.getlocal(suspended(function() end), 1, 1)
]])

matrix.cases("upvalues", [[
local a, b = 1, 2 local function f() return b, a end return debug.getupvalue(f, 1), debug.getupvalue(f, 2)
local function f() return f end return select("#", debug.getupvalue(f, 0)), select("#", debug.getupvalue(f, 2)), select("#", debug.setupvalue(f, 2, 1))
local a = 1 local function f() return a end return debug.setupvalue(f, 1, "x"), f(), a
local a = 1 local function f() return a end local before = f() debug.setupvalue(f, 1, 2, 3) return before, f()
local function f() return x end return debug.setupvalue(load("return x"), 1, {}), (debug.getupvalue(f, 1))
local a = 1 return debug.getupvalue(load(string.dump(function() return print, a end, true)), 2)
debug.getupvalue(string.gmatch("subject", "pattern"), 2)
debug.getupvalue(coroutine.wrap(print), 1)
select("#", debug.getupvalue(print, 1)), debug.upvalueid(print, 1)
local a, b local function f() return a, b end local function g() return b end return debug.upvalueid(f, 2) == debug.upvalueid(g, 1), debug.upvalueid(f, 1) == debug.upvalueid(g, 1)
local f, id do local a f = function() return a end id = debug.upvalueid(f, 1) end return id == debug.upvalueid(f, 1)
local fs = {} for i = 1, 2 do fs[i] = function() return i end end return debug.upvalueid(fs[1], 1) == debug.upvalueid(fs[2], 1)
local a, b = 1, 2 local function f() return a end local function g() b = b + 1 end debug.upvaluejoin(f, 1, g, 1) g() return f(), a
local a = 1 local function f() return a end debug.upvaluejoin(f, 2, f, 1)
local a = 1 local function f() return a end debug.upvaluejoin(f, 1, string.gmatch("", ""), 1)
debug.getuservalue(io.stdout), debug.getuservalue(io.stdout, 0), debug.getuservalue({}), debug.setuservalue(io.stdout, 1)
debug.setuservalue(debug.upvalueid(string.gmatch("", ""), 1), 1)
debug.setmetatable(1, 1)
debug.setmetatable({})
debug.setcstacklimit(1000)
]])
