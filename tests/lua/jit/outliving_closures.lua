-- A compiled loop uses a variable whose coroutine is collected, or whose stack moves, while the loop runs.
-- stress: no
local function deep(n, last)
  if n > 0 then deep(n - 1, last) else last() end
end

-- Each case gets code of its own, so that its closure is inlined.
local CASE = [[
  local body, turns, dropped_at = ...
  local increment
  local thread = coroutine.create(function()
    local count = 0
    increment = function() count = count + 1 return count end
    body()
  end)
  coroutine.resume(thread)
  for i = 1, turns do
    increment()
    Garbage = { i }
    thread = i < dropped_at and thread
  end
  return increment()
]]

local function run(name, turns, dropped_at, body)
  collectgarbage()
  print(name, load(CASE)(body, turns, dropped_at))
end

run("suspended", 1e5, 0, coroutine.yield)
run("dropped late", 1e5, 2000, coroutine.yield)
run("dead by an error", 1e5, 0, error)
run("with a stack that is unmapped", 5e6, 0, function() deep(100000, coroutine.yield) end)
run("with a stack that shrinks", 1e6, math.huge, function() deep(100000, os.clock) coroutine.yield() end)
