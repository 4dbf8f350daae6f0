-- Objects that come back to life for their finalizers, and how weak tables see them.
package.path = "../support/?.lua"
local in_both_modes = require "collector"

local function weak(mode) return setmetatable({}, {__mode = mode}) end

in_both_modes("everything it refers to comes back", function()
  local saved, runs = nil, 0
  local function abandon()
    local text = ("long"):rep(20) .. runs
    local thread = coroutine.wrap(function(t) coroutine.yield() return t[1] end)
    thread {"on a stack"}
    setmetatable({{"nested"}, function() return #text end, thread}, {__gc = function(object) saved, runs = object, runs + 1 end})
  end
  abandon()
  for _ = 1, 3 do collectgarbage() end
  local a, b, c = saved[1][1], saved[2](), saved[3]()
  saved = nil
  collectgarbage()
  return a, b, c, runs
end)

in_both_modes("marked again, it is finalized again", function()
  local runs = 0
  setmetatable({}, {__gc = function(object)
    runs = runs + 1
    if runs < 3 then setmetatable(object, getmetatable(object)) end
  end})
  for _ = 1, 5 do collectgarbage() end
  return runs
end)

in_both_modes("gone from values before its finalizer, and from keys after", function()
  local values, keys, both, seen = weak "v", weak "k", weak "kv"
  local function abandon()
    local object = {child = {}}
    values[1], values[2], keys[object], keys[object.child], both[object] = object, object.child, {"property"}, "child's", "both"
    setmetatable(object, {__gc = function(o)
      seen = ("%s %s %s %s %s"):format(values[1], values[2], keys[o][1], keys[o.child], both[o])
    end})
  end
  abandon()
  collectgarbage()
  collectgarbage()
  return seen, next(keys), next(both)
end)

in_both_modes("a weak table that only it refers to", function()
  local seen
  local function abandon()
    local object = {values = weak "v", strong = {}}
    object.values.dead, object.values.held, object.values.number = {}, object.strong, 1
    setmetatable(object, {__gc = function(o) seen = ("%s %s"):format(o.values.dead, o.values.number) end})
  end
  abandon()
  collectgarbage()
  return seen
end)

in_both_modes("a file is closed before an older object that holds it is finalized", function()
  local state
  local function build()
    local owner = setmetatable({}, {__gc = function(o) state = io.type(o.file) end})
    owner.file = io.tmpfile()
    return owner
  end
  local owner = build()
  collectgarbage()
  owner = nil
  collectgarbage()
  return state
end)
