-- Every way to store a new object in an old one keeps it alive through partial collections.
-- stress: no
package.path = "../support/?.lua"
local in_both_modes = require "collector"

local function cell(value) return function() return value end, function(new) value = new end end

-- Each makes a holder and returns a function that stores into it and one that reads back.
local holders = {}
local function holder(name, make) holders[#holders + 1] = {name = name, make = make} end

local function in_table(name, store, load, initial)
  holder(name, function()
    local t = initial and initial() or {}
    return function(v) store(t, v) end, function() return load(t) end
  end)
end

local function large()
  local t = {}
  for i = 1, 3000 do t[i], t[-i] = i, i end
  return t
end

local LONG = ("key"):rep(20)
in_table("field", function(t, v) t.x = v end, function(t) return t.x end)
in_table("long key", function(t, v) t[LONG] = v end, function(t) return t[LONG] end)
in_table("array", function(t, v) t[1] = v end, function(t) return t[1] end, function() return {0} end)
in_table("append", function(t, v) t[#t + 1] = v end, function(t) return t[#t] end)
in_table("large array", function(t, v) t[2500] = v end, function(t) return t[2500] end, large)
in_table("large hash", function(t, v) t[-2500] = v end, function(t) return t[-2500] end, large)
in_table("key", function(t, v) t[next(t) or 1] = nil t[v] = true end, next)
in_table("rawset", function(t, v) rawset(t, 1.5, v) end, function(t) return t[1.5] end)
in_table("insert", function(t, v) table.insert(t, 1, v) end, function(t) return t[1] end)
in_table("move", function(t, v) table.move({v}, 1, 1, 2000, t) end, function(t) return t[2000] end, large)
in_table("moved by remove", function(t, v) t[1025] = v table.remove(t, 1000) end, function(t) return t[1024] end, large)
in_table("moved by insert", function(t, v) t[1024] = v table.insert(t, 1000, 0) end, function(t) return t[1025] end, large)
in_table("moved by a rehash", function(t, v) t[-7] = v for _ = 1, 20 do t[#t + 1] = 0 t[#t + 0.5] = 0 end end, function(t) return t[-7] end)
in_table("metatable", setmetatable, getmetatable)
in_table("__newindex table", function(t, v) t.x = v end, function(t) return getmetatable(t).__newindex.x end,
  function() return setmetatable({}, {__newindex = {}}) end)
in_table("ephemeron value", function(t, v) t[t] = v end, function(t) return t[t] end, function() return setmetatable({}, {__mode = "k"}) end)

holder("closed upvalue", function()
  local get, set = cell()
  return set, get
end)
holder("setupvalue", function()
  local get = cell()
  return function(v) debug.setupvalue(get, 1, v) end, get
end)
holder("upvaluejoin", function()
  local get = cell()
  return function(v) debug.upvaluejoin(get, 1, (cell(v)), 1) end, get
end)
holder("userdata's metatable", function()
  local file = io.tmpfile()
  file:close()
  return function(v) debug.setmetatable(file, v) end, function() return debug.getmetatable(file) end
end)
holder("coroutine's stack", function()
  local keep = coroutine.wrap(function(value)
    while true do value = coroutine.yield(value) or value end
  end)
  return keep, keep
end)

local function suspended()
  local thread = coroutine.create(function()
    local value
    coroutine.yield(function() return value end, function(new) value = new end)
  end)
  return thread, select(2, coroutine.resume(thread))
end

holder("open upvalue of a coroutine", function()
  local thread, get, set = suspended()
  return set, function() return thread and get() end
end)
holder("setlocal in a coroutine", function()
  local thread, get = suspended()
  return function(v) debug.setlocal(thread, 1, 1, v) end, get
end)

-- A lost object shows as a cleared witness, or as contents overwritten by the garbage.
local function survivors(make)
  local store, load = make()
  local witness, count = setmetatable({}, {__mode = "v"}), 0
  local function store_new(round)
    local object = {round, {"r" .. round}}
    witness[1] = object
    store(object)
  end
  collectgarbage()
  collectgarbage()
  for round = 1, 250 do
    store_new(round)
    for _ = 0, round % 3 do
      collectgarbage("step")
      for _ = 1, 3 do local _ = {0, {"garbage"}} end
    end
    local object = load()
    if object == witness[1] and object[1] == round and object[2][1] == "r" .. round then count = count + 1 end
  end
  return count
end

for _, entry in ipairs(holders) do
  in_both_modes(entry.name, function() return survivors(entry.make) end)
end

in_both_modes("a constructor that grows old while it is filled", function()
  local function item(i)
    collectgarbage("step")
    return {i}
  end
  local t = load("local item = ... return {" .. ("item(1), "):rep(120) .. "x = item(1), item(1)}")(item)
  local sum = item(0)[1] + item(0)[1] + t.x[1]
  for _, element in ipairs(t) do sum = sum + element[1] end
  return sum
end)

in_both_modes("an old upvalue closed over a new value", function()
  local get
  do
    local value
    get = function() return value end
    collectgarbage()
    collectgarbage()
    value = {"new"}
  end
  for _ = 1, 50 do
    collectgarbage("step")
    local _ = {"garbage"}
  end
  return get()[1]
end)
