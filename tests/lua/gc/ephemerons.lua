-- In a table with weak keys, a value is reachable only if its key is.
package.path = "../support/?.lua"
local in_both_modes = require "collector"

local function size(t)
  local count = 0
  for _ in pairs(t) do count = count + 1 end
  return count
end

local function weak_keys() return setmetatable({}, {__mode = "k"}) end

-- Links `length` keys, each the value of the one before, taking the tables in turn.
local function chain(length, ...)
  local tables, first = {...}, {}
  local key = first
  for i = 1, length do
    local following = {}
    tables[i % #tables + 1][key] = {following}
    key = following
  end
  return first
end

in_both_modes("values that hold their own keys", function()
  local t = weak_keys()
  for _ = 1, 10 do
    local a, b, c = {}, {}, {}
    t[a], t[b], t[c] = b, {a}, function() return c end
  end
  collectgarbage()
  return size(t)
end)

in_both_modes("a chain through two tables", function()
  local a, b = weak_keys(), weak_keys()
  local root = chain(100, a, b)
  collectgarbage()
  local alive = size(a) + size(b)
  root = nil
  collectgarbage()
  return alive, size(a) + size(b)
end)

in_both_modes("a table reached only through another's value", function()
  local outer, key = weak_keys(), {}
  outer[key] = weak_keys()
  outer[key][key] = chain(5, outer[key], outer)
  collectgarbage()
  return size(outer), size(outer[key])
end)

in_both_modes("keys that are never collected", function()
  local t = weak_keys()
  t[1], t.name, t[true], t[print], t[("long"):rep(20)] = chain(2, t), {}, {}, {}, {}
  collectgarbage()
  return size(t)
end)

in_both_modes("weak values see what an ephemeron keeps", function()
  local t, values, key = weak_keys(), setmetatable({}, {__mode = "v"}), {}
  t[key] = {}
  values[1] = t[key]
  collectgarbage()
  local before = values[1] ~= nil
  key = nil
  collectgarbage()
  return before, values[1] ~= nil
end)

in_both_modes("a key kept only by a suspended coroutine", function()
  local t, key = weak_keys(), {}
  t[key] = coroutine.wrap(function()
    local local_key = {}
    t[local_key] = "kept"
    coroutine.yield()
  end)
  t[key]()
  collectgarbage()
  local alive = size(t)
  key = nil
  collectgarbage()
  return alive, size(t)
end)
