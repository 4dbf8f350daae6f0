-- One object with many fields does not enlarge all the small objects that the same constructor makes afterwards.
-- stress: no
local function class() local c = {} c.__index = c return c end
local constructor = "local c, x = ... local object = setmetatable({}, c) object:init(x) return object"
local Point, Window, stores = class(), class(), {}
function Point:init(x) self.x, self.y = x, x end
for i = 1, 40 do stores[i] = ("self.option%d = true"):format(i) end
Window.init = load("local self = ... " .. table.concat(stores, " "))
local function bytes_per_point(new)
  collectgarbage()
  local before, points = collectgarbage "count", {}
  for i = 1, 100000 do points[i] = new(Point, i) end
  collectgarbage()
  return (collectgarbage "count" - before) * 1024 / #points
end
local alone, shared = bytes_per_point(load(constructor)), load(constructor)
shared(Window)
local after = bytes_per_point(shared)
print(after < alone * 1.5)
