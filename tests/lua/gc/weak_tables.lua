-- What a full collection removes from weak tables, and what it leaves.
package.path = "../support/?.lua"
local in_both_modes = require "collector"

local function keys(t)
  local list = {}
  for key in pairs(t) do list[#list + 1] = type(key) == "string" and key or type(key) end
  table.sort(list)
  return table.concat(list, " ")
end

local kept = {}

local function fill_values(t)
  local captured = 0
  t.table, t.closure, t.thread, t.file = {}, function() return captured end, coroutine.create(print), io.tmpfile()
  t.native_closure, t[1], t[2.5] = ("x"):gmatch("x"), {}, {}
  t.kept, t.number, t.boolean, t.native, t.short, t.long = kept, 1.5, false, print, "s" .. 1, ("long"):rep(20)
  return t
end

local function fill_keys(t)
  for _, value in pairs(fill_values {}) do t[value] = true end
  return t
end

for _, mode in ipairs {"v", "k", "kv", "vk", "a key", "", "V", "x\0v", 1} do
  in_both_modes(("mode %q"):format(mode), function()
    local by_value, by_key = fill_values(setmetatable({}, {__mode = mode})), fill_keys(setmetatable({}, {__mode = mode}))
    collectgarbage()
    collectgarbage()
    return keys(by_value), "|", (keys(by_key):gsub("long", ""))
  end)
end

in_both_modes("made weak after it was filled", function()
  local t = fill_values {}
  setmetatable(t, {__mode = "v"})
  collectgarbage()
  return keys(t)
end)

in_both_modes("mode added to a metatable in use", function()
  local metatable = {}
  local t = fill_values(setmetatable({}, metatable))
  collectgarbage()
  metatable.__mode = "v"
  collectgarbage()
  return keys(t)
end)

in_both_modes("made strong again", function()
  local metatable, holder = {__mode = "v"}, {{"survives"}}
  local t = setmetatable({holder[1]}, metatable)
  collectgarbage()
  metatable.__mode = nil
  holder[1] = nil
  collectgarbage()
  return t[1][1]
end)

in_both_modes("a cleared slot consults the metatable", function()
  local t = setmetatable({}, {__mode = "v", __index = function(_, key) return "no " .. key end})
  fill_values(t)
  collectgarbage()
  return t.table, t[1], #t
end)

in_both_modes("a weak metatable loses its handlers", function()
  local metatable = setmetatable({}, {__mode = "v"})
  local holder = {{field = "inherited"}}
  metatable.__index = holder[1]
  local object = setmetatable({}, metatable)
  local function read() return object.field end
  for _ = 1, 300 do read() end
  local before = read()
  holder[1] = nil
  collectgarbage()
  return before, read()
end)

in_both_modes("collections during a traversal", function()
  local t, live, visits = setmetatable({}, {__mode = "k"}), {}, 0
  for i = 1, 40 do
    local key = {}
    t[key], live[i] = i, i % 2 == 0 and key
  end
  for _, i in pairs(t) do
    collectgarbage()
    if i % 2 == 0 then visits = visits + 1 end
  end
  return visits
end)

local spare = {"sin", "cos", "tan", "asin", "acos", "exp", "log", "sqrt", "abs", "ceil", "deg", "rad"}
for _, mode in ipairs {"v", "k", "kv"} do
  in_both_modes("library functions held by nothing else, mode " .. mode, function()
    local t, as_value, as_key = setmetatable({}, {__mode = mode}), table.remove(spare), table.remove(spare)
    t.value, t[math[as_key]], math[as_value], math[as_key] = math[as_value], "key", nil, nil
    collectgarbage()
    collectgarbage()
    for key, value in pairs(t) do (key == "value" and value or key)(1) end
    return keys(t)
  end)
end
