-- Which objects are finalized, in what order, and what a finalizer may do.
package.path = "../support/?.lua"
local in_both_modes = require "collector"

local log

local function logging(object) log[#log + 1] = object.name end

-- Calls `build` with a table to hold its objects, then lets them all die in one collection.
local function scenario(title, build)
  in_both_modes(title, function()
    log = {}
    local holder = {}
    build(holder)
    collectgarbage()
    holder = nil
    collectgarbage()
    collectgarbage()
    return table.concat(log, " ")
  end)
end

scenario("reverse order of marking, not of creation", function(holder)
  for i = 1, 6 do holder[i] = {name = i} end
  for _, i in ipairs {3, 1, 6, 2, 5, 4} do setmetatable(holder[i], {__gc = logging}) end
end)

scenario("references do not change the order", function(holder)
  for i = 1, 4 do holder[i] = setmetatable({name = i, holder = holder}, {__gc = logging}) end
end)

scenario("marking twice keeps the first place", function(holder)
  for i = 1, 3 do holder[i] = setmetatable({name = i}, {__gc = logging}) end
  setmetatable(holder[1], {__gc = logging})
end)

scenario("only a field present at setmetatable marks", function(holder)
  local late, placeholder, falsy = {}, {__gc = true}, {__gc = false}
  holder[1] = setmetatable({name = "late"}, late)
  holder[2] = setmetatable({name = "placeholder"}, placeholder)
  holder[3] = setmetatable({name = "false"}, falsy)
  holder[4] = setmetatable({name = "inherited"}, setmetatable({}, {__index = {__gc = logging}}))
  late.__gc, placeholder.__gc, falsy.__gc = logging, logging, logging
  holder[5] = setmetatable({name = "after"}, late)
end)

scenario("the finalizer is looked up when it runs", function(holder)
  for i = 1, 3 do holder[i] = setmetatable({name = i}, {__gc = logging}) end
  setmetatable(holder[1], nil)
  getmetatable(holder[2]).__gc = nil
  setmetatable(holder[3], {__gc = function(...) log[#log + 1] = "replaced, arguments: " .. select("#", ...) end})
end)

scenario("errors do not stop the others or reach a handler", function(holder)
  holder[1] = setmetatable({name = "first"}, {__gc = logging})
  holder[2] = setmetatable({}, {__gc = error})
  holder[3] = setmetatable({}, {__gc = "not callable"})
  holder[4] = setmetatable({}, {__gc = setmetatable({name = "callable"}, {__call = logging})})
end)

scenario("inside a finalizer", function(holder)
  holder[1] = setmetatable({}, {__gc = function()
    log[1] = tostring(collectgarbage())
    log[2] = tostring(coroutine.isyieldable())
    log[3] = coroutine.wrap(function() coroutine.yield("a coroutine") end)()
    log[4] = select(2, pcall(error, "caught"))
    setmetatable({name = "made here"}, {__gc = logging})
  end})
end)

in_both_modes("a handler does not see a finalizer's error", function()
  return xpcall(function()
    setmetatable({}, {__gc = function() error("lost") end})
    collectgarbage()
    return "no error"
  end, print)
end)

in_both_modes("hooks do not fire in finalizers", function()
  local hooked, ran = false, false
  local function finalizer() ran = true end
  debug.sethook(function() hooked = hooked or debug.getinfo(2, "f").func == finalizer end, "crl")
  setmetatable({}, {__gc = finalizer})
  collectgarbage()
  debug.sethook()
  return ran, hooked
end)

in_both_modes("locals in scope keep their objects", function()
  local finalized = 0
  local counting = {__gc = function() finalized = finalized + 1 end}
  local function hold(collect)
    local never_read = setmetatable({}, counting)
    if collect then collectgarbage() end
    return finalized
  end
  for _ = 1, 300 do hold(false) end
  return hold(true)
end)
