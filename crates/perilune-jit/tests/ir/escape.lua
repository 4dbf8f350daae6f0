-- Neither table is allocated, and the method is inlined.
local Point = {}
Point.__index = Point
function Point.new(x, y) return setmetatable({ x = x, y = y }, Point) end
function Point:dot(other) return self.x * other.x + self.y * other.y end
local function project(x, y) return Point.new(x, y):dot(Point.new(0.6, 0.8)) end
for _ = 1, 20 do project(1.5, 2.5) end
return project
