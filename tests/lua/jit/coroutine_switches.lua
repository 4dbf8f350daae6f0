-- Compiled code resumes a coroutine whose compiled frames are parked, until something unusual happens.
local function body(event)
  return function(value)
    for turn = 1, 80 do
      value = coroutine.yield(value + 1, turn) or 0
      if turn == 70 then value = event(value) or value end
    end
    return "over"
  end
end
local events = {
  function() end,
  function() error("failed", 0) end,
  function() error({}) end,
  function() return coroutine.yield() end,
  function() return select("#", coroutine.yield(table.unpack({}, 1, 300))) end,
  function() return select(2, pcall(coroutine.yield, "protected")) end,
  function() return #select(2, coroutine.resume(coroutine.running())) end,
  function() collectgarbage() end,
  function() debug.sethook(function() end, "l") end,
}
local function describe(...) return select("#", ...) .. " " .. type((...)) .. " " .. tostring(type((select(2, ..., nil)))) end
for number, event in ipairs(events) do
  local thread, wrapped, log = coroutine.create(body(event)), coroutine.wrap(body(event)), {}
  for turn = 1, 84 do log[turn] = describe(coroutine.resume(thread, turn, "more")) .. " " .. coroutine.status(thread) end
  print(number, log[69], log[71], log[72], log[81], log[84])
  local sum = 0
  local ok, message = pcall(function()
    for turn = 1, 84 do sum = sum + (tonumber((wrapped(turn))) or 1000) end
  end)
  print(sum, ok, type(message) == "string" and message)
end

-- Each resume of a chain counts as a level, however it is made.
local function link(inner)
  return coroutine.wrap(function()
    while true do coroutine.yield(inner() + 1) end
  end)
end
local chain = function() return 0 end
for length = 1, 220 do
  chain = link(chain)
  local ok, result = pcall(chain)
  if not ok then
    print(length > 190, result:match "C stack overflow$")
    break
  end
  assert(result == length)
end
