-- To-be-closed variables: how the block is left, by what `__close` does, by who is calling.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local log

function note(...) log[#log + 1] = matrix.show {...} end

local function closable(handler) return setmetatable({}, {__close = handler}) end

local function noting(name, action)
  return function(...)
    note(name, select("#", ...), (select(2, ...)))
    return action()
  end
end

closers = {
  quiet = function(name) return closable(noting(name, function() return 1, 2 end)) end,
  raises = function(name) return closable(noting(name, function() error("from " .. name, 0) end)) end,
  raises_table = function(name) return closable(noting(name, function() error {name} end)) end,
  yields = function(name) return closable(noting(name, coroutine.yield)) end,
  yields_then_raises = function(name) return closable(noting(name, function() coroutine.yield() error("late " .. name, 0) end)) end,
  catches = function(name) return closable(noting(name, function() pcall(error, "caught") end)) end,
  callable = function(name) return closable(setmetatable({}, {__call = function(...) note(name, select("#", ...)) end})) end,
  number = function() return closable(1) end,
  absent = function() return {} end,
  none = function() return false end,
}

local function resume_to_end(thread, ok, ...)
  if coroutine.status(thread) == "dead" then return ok, ... end
  note("yield")
  return resume_to_end(thread, coroutine.resume(thread))
end

local function handler(message)
  note("handler", message)
  return {message}
end

local callers = {
  pcall = pcall,
  xpcall = function(body) return xpcall(body, handler) end,
  coroutine = function(body)
    local thread = coroutine.create(body)
    note(resume_to_end(thread, coroutine.resume(thread)))
    return coroutine.close(thread)
  end,
  xpcall_in_coroutine = function(body)
    local thread = coroutine.create(xpcall)
    return resume_to_end(thread, coroutine.resume(thread, body, handler))
  end,
  closed_at_first_yield = function(body)
    local thread = coroutine.create(body)
    note(coroutine.resume(thread))
    return coroutine.close(thread)
  end,
}

function observe(caller, body)
  log = {}
  note(callers[caller](body))
  return table.concat(log, " ")
end

local DECLARE = "local x <close> = closers[b]('x') local y <close> = closers[c]('y') "
local rows = matrix.product(
  matrix.words "pcall xpcall coroutine xpcall_in_coroutine closed_at_first_yield",
  matrix.words "quiet raises yields",
  matrix.words "quiet raises raises_table yields yields_then_raises catches callable number absent none")

for _, shape in ipairs {
  "do @ end note('after')",
  "@ return 1, 2",
  "@ return note('call')",
  "@ return table.unpack {1, 2, 3}",
  "for _ = 1, 2 do @ end",
  "while true do @ break end note('after')",
  "do @ goto out end ::out:: note('after')",
  "local n = 0 ::again:: @ n = n + 1 if n < 2 then goto again end",
  "repeat @ until note('condition') == nil",
  "@ error('body', 0)",
  "@ return x + 1",
  "@ coroutine.yield() note('resumed')",
  "@ getmetatable(x).__close = nil",
  "@ getmetatable(x).__close = function() note('replaced') end",
  "for _ in next, {1}, nil, closers[b]('x') do local y <close> = closers[c]('y') end",
  "for _ in next, {1}, nil, closers[c]('y') do return closers[b] == nil end",
  "for _ in error, 'iterator', 0, closers[c]('y') do end",
} do
  matrix.sweep(("observe(a, function() %s end)"):format((shape:gsub("@", DECLARE))), rows, {title = shape})
end

matrix.cases("examples", [[
observe("xpcall", function() local x <close> = closers.raises "x" local y <close> = closers.raises "y" error("body", 0) end)
observe("xpcall_in_coroutine", function() local x <close> = closers.quiet "x" local y <close> = closers.yields_then_raises "y" error("body", 0) end)
local n = 1 local _ <close> = setmetatable({}, {__close = function() n = 2 end}) return n
local t = {1} local _ <close> = setmetatable({}, {__close = function() t[1] = 2 end}) return t[1], t
local x <close> = 0
load(string.dump(function() local a, b, c = 1, 2, 3 local x <close> = 0 end, true))()
load(string.dump(function() local a, b = 1, 2 for _ in a, b, nil, 0 do end end, true))()
for _ in next, {}, nil, "text" do end
local x <close> = setmetatable({}, {__close = false})
local x <close> = setmetatable({}, {__close = function() error("x", 2) end})
  local y = 1
]])
