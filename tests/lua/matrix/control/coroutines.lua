-- Every coroutine function on a coroutine in every state, and the values that pass between them.
package.path = "../../support/?.lua"
local matrix = require "matrix"

local function started(body)
  local thread = coroutine.create(body)
  coroutine.resume(thread)
  return thread
end

function closing(handler) return setmetatable({}, {__close = handler}) end

-- Each calls `act` with a coroutine in the state that it is named for.
states = {
  new = function(act) return act(coroutine.create(function(...) return ... end)) end,
  suspended = function(act) return act(started(function() return coroutine.yield() end)) end,
  in_pcall = function(act) return act(started(function() return pcall(coroutine.yield) end)) end,
  finished = function(act) return act(started(function() return 1 end)) end,
  failed = function(act) return act(started(function() error("failure", 0) end)) end,
  closed = function(act)
    local thread = started(coroutine.yield)
    coroutine.close(thread)
    return act(thread)
  end,
  running = function(act) return coroutine.wrap(function() return act((coroutine.running())) end)() end,
  normal = function(act) return coroutine.wrap(function() return coroutine.wrap(act)((coroutine.running())) end)() end,
  main = function(act) return act((coroutine.running())) end,
  main_from_inside = function(act) return coroutine.wrap(act)((coroutine.running())) end,
}

for _, state in ipairs(matrix.words "new suspended in_pcall finished failed closed running normal main main_from_inside") do
  matrix.cases(state, ([[
states.@(function(co) return coroutine.status(co), coroutine.isyieldable(co) end)
states.@(function(co) return {coroutine.resume(co, 1, 2)}, coroutine.status(co) end)
states.@(function(co) return {pcall(coroutine.close, co)}, coroutine.status(co), pcall(coroutine.close, co) end)
]]):gsub("@", state) .. "")
end

matrix.cases("values", [[
coroutine.wrap(function(...) return select("#", ...), ... end)(nil, nil)
local f = coroutine.wrap(function() return select("#", coroutine.yield()) end) return select("#", f()), f(nil, nil, nil)
local f = coroutine.wrap(function() local a, b, c = coroutine.yield() return a, b, c end) f() return f(1)
local f = coroutine.wrap(function() local a = coroutine.yield() return a end) f() return f(1, 2, 3)
local f = coroutine.wrap(coroutine.yield) return f(1, 2), f(3, 4)
local f = coroutine.wrap(pcall) return f(coroutine.yield, 1), f(2)
local f = coroutine.wrap(function(...) return select("#", coroutine.yield(...)) end) return f(f(table.unpack({}, 1, 300)))
select(2, coroutine.running()), coroutine.isyieldable(), coroutine.wrap(coroutine.running)()
coroutine.wrap(coroutine.isyieldable)()
local f = coroutine.wrap(function() end) f() f()
local f = coroutine.wrap(function() error("x") end) pcall(f) return pcall(f)
local f f = coroutine.wrap(function() f() end) f()
local f f = coroutine.wrap(function() return pcall(f) end) return f()
coroutine.wrap(function() error({1}) end)()
coroutine.wrap(function() error(12, 0) end)()
coroutine.yield()
coroutine.create(setmetatable({}, {__call = print}))
local function nest(n) return n == 0 and 0 or 1 + coroutine.wrap(nest)(n - 1) end return nest(20)
local get local f = coroutine.wrap(function() local x = 1 get = function() x = x + 1 return x end coroutine.yield() return x end) f() return get(), f(), get()
local t = {} for a, b in coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i, -i) end end) do t[a] = b end return t
]])

matrix.cases("closing", [[
local log = {} local co = coroutine.create(function() local _ <close> = closing(function(_, e) log[1] = e end) error("x", 0) end)
  coroutine.resume(co) return #log, coroutine.close(co), log, coroutine.close(co)
local log = {} pcall(coroutine.wrap(function() local _ <close> = closing(function(_, e) log[1] = e end) error("x", 0) end)) return log
coroutine.wrap(function() local _ <close> = closing(function() error("second") end) error("first") end)()
local co, seen co = coroutine.create(function()
    local _ <close> = closing(function() seen = {coroutine.status(co), coroutine.running() == co, coroutine.isyieldable(), pcall(coroutine.close, co)} end)
    coroutine.yield() end)
  coroutine.resume(co) return coroutine.close(co), seen
local co = coroutine.create(function() xpcall(function() local _ <close> = closing(function() error("x", 0) end) coroutine.yield() end, string.upper) end)
  coroutine.resume(co) return coroutine.close(co)
local get local co = coroutine.create(function() local x = "kept" get = function() return x end coroutine.yield() end)
  coroutine.resume(co) coroutine.close(co) return get()
]])
