-- Garbage goes without being asked, and nothing that ran hot keeps it alive.
-- stress: no
package.path = "../support/?.lua"
local in_both_modes = require "collector"

local function collected_while(allocate)
  local done = false
  setmetatable({}, {__gc = function() done = true end})
  for i = 1, 1e8 do
    if done then break end
    allocate(i)
  end
  return done
end

for _, kind in ipairs {
  {"tables", function() local _ = {} end},
  {"strings", function(i) local _ = "s" .. i end},
  {"closures", function(i) local _ = function() return i end end},
  {"coroutines", function() coroutine.create(print) end},
  {"library results", function(i) string.rep("x", 50 + i % 2) end},
  {"errors", function(i) pcall(function() return i.x end) end},
  {"chunks", function() load("return 1") end},
} do
  in_both_modes("making " .. kind[1] .. " starts collections", function() return collected_while(kind[2]) end)
end

in_both_modes("a stopped collector runs only when asked", function()
  local done = false
  collectgarbage("stop")
  setmetatable({}, {__gc = function() done = true end})
  for i = 1, 200 do local _ = ("x"):rep(50000 + i) end
  local while_stopped = done
  collectgarbage()
  local running = collectgarbage("isrunning")
  collectgarbage("restart")
  return while_stopped, done, running
end)

in_both_modes("the count rises and falls", function()
  local start, t = collectgarbage("count"), {}
  for i = 1, 20000 do t[i] = {i} end
  local full = collectgarbage("count")
  t = nil
  collectgarbage()
  return full - start > 500, collectgarbage("count") - start < (full - start) / 4
end)

local function released(use)
  local witness = setmetatable({}, {__mode = "v"})
  local function run()
    local payload = {}
    witness[1] = payload
    for _ = 1, 1000 do use(payload) end
  end
  run()
  collectgarbage()
  return witness[1] == nil
end

local function call(f) return f() end
local function read(object) return object.field end

for _, use in ipairs {
  {"a metatable", function(payload) read(setmetatable({field = 1}, payload)) end},
  {"an __index table", function(payload) payload.__index, payload.field = payload, 1 read(setmetatable({}, payload)) end},
  {"a called closure", function(payload) payload.f = payload.f or function() return payload end call(payload.f) end},
  {"an environment", function(payload) payload.f = payload.f or load("return x", "=s", "t", payload) call(payload.f) end},
  {"a former global", function(payload) global = payload call(function() return global end) global = nil end},
  {"a removed key", function(payload) package.loaded[payload] = true package.loaded[payload] = nil end},
  {"an error object", function(payload) pcall(error, payload) end},
  {"a gsub replacement", function(payload) string.gsub("a", ".", payload) end},
} do
  in_both_modes(use[1] .. " is released", function() return released(use[2]) end)
end

in_both_modes("long chains are marked without recursion", function()
  local list, closure
  for _ = 1, 100000 do
    local previous = closure
    list, closure = setmetatable({}, {list}), function() return previous end
  end
  collectgarbage()
  local length = 0
  while list do list, closure, length = getmetatable(list)[1], closure(), length + 1 end
  return length, closure
end)

collectgarbage("incremental")
local steps = 1
while not collectgarbage("step") and steps < 1e7 do steps = steps + 1 end
print("steps end a cycle", steps < 1e7, collectgarbage("step", 1000000))
