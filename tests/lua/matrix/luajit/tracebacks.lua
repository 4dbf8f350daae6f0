-- Tracebacks by the shape of the stack, taken in coroutines so that they end with the case.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

function traced(body) return coroutine.wrap(function() return select(2, xpcall(body, debug.traceback)) end)() end

function stopped(body)
  local thread = coroutine.create(body)
  coroutine.resume(thread)
  return thread
end

function descend(depth)
  if depth == 0 then coroutine.yield() else descend(depth - 1) end
end

local module = load("return {exported = function(f) f() end, inner = {hidden = function(f) f() end}}", "@module.lua")()
package.loaded.module, package.loaded.callable = module, load("(...)()", "=callable")

matrix.cases("frames", [[
traced(function() error("x") end)
traced(function() local t = nil return t.x end)
local function named() error() end
  local t = {field = function() named() end}
  function t:method()
    self.field()
  end
  return debug.traceback(stopped(function() t:method() end))
local function last() error("x") end
  local function first() return last() end
  return traced(function() first() end)
traced(function() return error("x") end)
traced(function() return string.rep() end)
traced(function() local alias = error alias("x") end)
traced(function() io.stdout:seek("nowhere") end)
traced(function() local f = package.loaded.module.exported f(function() error("x") end) end)
traced(function() package.loaded.module.inner.hidden(function() error("x") end) end)
traced(function() package.loaded.callable(function() error("x") end) end)
traced(function() return setmetatable({}, {__index = function() error("x") end}).key end)
traced(function() return setmetatable({}, {__concat = error}) .. 0 end)
traced(function() return "1" + {} end)
traced(function() for _ in function() error("x") end do end end)
traced(function() table.sort({1, 2}, function() error("x") end) end)
traced(function() string.gsub("a", ".", function() error("x") end) end)
traced(function() tostring(setmetatable({}, {__tostring = function() error("x") end})) end)
traced(function() coroutine.wrap(function() error("x") end)() end)
traced(load("error('x')"))
traced(function() debug.sethook(function() debug.sethook() error("x") end, "l")
  return end)
coroutine.wrap(function() return select(2, pcall(pcall, debug.traceback, "x")) end)()
debug.traceback(stopped(function() pcall(function() coroutine.yield() end) end))
debug.traceback(stopped(function() end)), debug.traceback(coroutine.create(print))
]], 120)

matrix.cases("messages", [[
debug.traceback({1}), debug.traceback(false), debug.traceback(print) == print
traced(function() error({1}) end), traced(function() error() end)
debug.traceback(12, 100), debug.traceback("", 100), debug.traceback("a\0b", 100), debug.traceback(nil, 100)
debug.traceback("x", "y")
debug.traceback({}, "y")
debug.traceback("x", -1)
coroutine.wrap(function() return debug.traceback("x", 0), debug.traceback("x", 1), debug.traceback("x", 2) end)()
debug.traceback(stopped(function() descend(22) end))
]], 20)

matrix.sweep("debug.traceback(stopped(function() descend(a) end), '', b)",
  matrix.product({0, 10, 11, 17, 18, 19, 20, 21, 22, 23, 150}, matrix.list(nil, 1, 2, 5, 30)), {calls = 0})
