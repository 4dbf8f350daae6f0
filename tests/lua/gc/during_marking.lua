-- The program changes things at every point of an incremental cycle, and nothing in use is lost.
-- stress: no
collectgarbage("incremental", 200, 100, 10)
collectgarbage("stop")

local function weak(...) return setmetatable({...}, {__mode = "v"}) end

local function finish_cycle()
  repeat until collectgarbage("step")
end

-- Makes a cycle last for many steps.
local ballast = {}
for i = 1, 2000 do ballast[i] = {} end

-- Runs `trial` with a function that takes the cycle one step further each time, and counts the failures.
local function at_every_step(name, trial)
  local failures, steps, has_ended = 0, 0, false
  local function advance()
    for _ = 1, steps do has_ended = has_ended or collectgarbage("step") end
  end
  repeat
    collectgarbage()
    failures, steps = failures + (trial(advance) and 0 or 1), steps + 1
  until has_ended
  print(name, failures, #ballast)
end

local function scrub() local _, _, _, _, _, _, _, _, _, _, _, _ end

at_every_step("a coroutine that is dropped after it sets a shared variable", function(advance)
  local witness, get = weak(), nil
  local threads = weak(coroutine.wrap(function()
    local shared
    get = function() return shared end
    coroutine.yield()
    shared = {}
    witness[1] = shared
    coroutine.yield()
  end))
  local function resume() return threads[1] and (threads[1]() or true) end
  resume()
  scrub()
  advance()
  local has_run = resume()
  scrub()
  finish_cycle()
  return not has_run or rawequal(get(), witness[1])
end)

at_every_step("a large array whose elements move down", function(advance)
  local queue, witness = {}, weak()
  for i = 1, 3000 do
    queue[i] = {}
    witness[i] = queue[i]
  end
  advance()
  table.remove(queue, 1)
  finish_cycle()
  for i = 2, 3000 do
    if not witness[i] then return false end
  end
  return #queue == 2999
end)

local round = 0
at_every_step("a field that is added by a function which then dies", function(advance)
  round = round + 1
  local function new() return {first = 1} end
  local adders = weak(load("local t = ... t.added" .. round .. " = 2"))
  local function add(t) return adders[1] and (adders[1](t) or true) end
  for _ = 1, 1000 do add(new()) end
  local target = new()
  scrub()
  advance()
  local has_run = add(target)
  scrub()
  finish_cycle()
  local others = {}
  for i = 1, 200 do others[i] = load("return {first = 1, other" .. i .. " = 3}")() end
  return not has_run or target["added" .. round] == 2 and #others == 200
end)
