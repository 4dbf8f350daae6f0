-- Coroutines are collected in any state, while their open upvalues live on.
package.path = "../support/?.lua"
local in_both_modes = require "collector"

local function churn()
  collectgarbage()
  for i = 1, 20 do coroutine.wrap(function(a, b) coroutine.yield(a, b) end)({i}, "garbage") end
  collectgarbage()
end

local endings = {
  {"suspended", coroutine.yield}, {"failed", error}, {"in pcall", function() pcall(coroutine.yield) end},
}

for _, ending in ipairs(endings) do
  in_both_modes("upvalues of a coroutine that was " .. ending[1], function()
    local witness, get, set = setmetatable({}, {__mode = "v"})
    local function abandon()
      local thread = coroutine.create(function()
        local shared, private = {"first"}, {}
        get, set, witness.private = function() return shared[1] end, function(value) shared = {value} end, private
        ending[2]()
      end)
      witness.thread = thread
      coroutine.resume(thread)
    end
    abandon()
    churn()
    local first = get()
    set("second")
    churn()
    return first, get(), witness.thread, witness.private
  end)
end

in_both_modes("written between steps, after its thread was dropped", function()
  local intact = 0
  for round = 1, 30 do
    local resume = coroutine.wrap(function()
      local value = {0}
      while true do value = {coroutine.yield(function() return value[1] end)} end
    end)
    local get = resume()
    for _ = 1, round % 5 do collectgarbage("step") end
    resume(round)
    resume = nil
    for _ = 1, 5 do collectgarbage("step") end
    collectgarbage()
    if get() == round then intact = intact + 1 end
  end
  return intact
end)

in_both_modes("collection does not close variables", function()
  local events = {}
  local function abandon()
    coroutine.wrap(function()
      local _ <close> = setmetatable({}, {
        __close = function() events[#events + 1] = "closed" end,
        __gc = function() events[#events + 1] = "finalized" end,
      })
      coroutine.yield()
    end)()
  end
  abandon()
  churn()
  return table.concat(events, " ")
end)

in_both_modes("a failed coroutine keeps its stack until it is closed", function()
  local witness = setmetatable({}, {__mode = "v"})
  local thread = coroutine.create(function()
    local object = {}
    witness[1] = object
    error("failure")
  end)
  coroutine.resume(thread)
  churn()
  local before = witness[1] ~= nil
  coroutine.close(thread)
  churn()
  return before, witness[1] ~= nil
end)

in_both_modes("running coroutines need no other reference", function()
  local function nest(depth)
    local mine = {depth}
    if depth == 0 then churn() return 0 end
    return select(2, coroutine.resume(coroutine.create(nest), depth - 1)) + mine[1]
  end
  return nest(5)
end)
