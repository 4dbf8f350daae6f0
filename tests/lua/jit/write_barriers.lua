-- Compiled code stores a young object into an old one, which alone keeps it through a minor collection.
-- stress: no

local COUNT = 600

local function cell()
  local held = false
  return {get = function() return held end, set = function(value) held = value end}
end

local function field() return {held = false} end

local kinds = {
  {"upvalue", cell, function(old, i) old.set({i}) end, function(old) return old.get() end},
  {"field", field, function(old, i) old.held = {i} end, function(old) return old.held end},
  {"new field", field, function(old, i) old.added = {i} end, function(old) return old.added end},
  {"element", function() return {false} end, function(old, i) old[1] = {i} end, function(old) return old[1] end},
  {"metatable", field, function(old, i) setmetatable(old, {i}) end, getmetatable},
}

collectgarbage("generational")
for _, kind in ipairs(kinds) do
  local name, make, store, fetch = table.unpack(kind)
  local olds = {}
  for i = 1, COUNT do olds[i] = make() end
  collectgarbage()
  collectgarbage()
  for i = 1, COUNT do store(olds[i], i) end
  collectgarbage("step")
  local reused = {}
  for i = 1, 8 * COUNT do reused[i] = {-i} end
  local intact = 0
  for i = 1, COUNT do intact = intact + (fetch(olds[i])[1] == i and 1 or 0) end
  print(name, intact, #reused)
end
