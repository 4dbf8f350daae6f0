-- Several objects with over 64 fields each, whose methods call one another through self.
local N = 2100
local C = {}
C.__index = C
local function new(n)
  local o = setmetatable({ x = n, y = 0, dx = 3, dy = 5, ticks = 0, hp = 100 }, C)
  for i = 1, 70 do
    o["stat" .. i] = i
  end
  return o
end
function C:move()
  self.x = (self.x + self.dx) % 1000
  self.y = (self.y + self.dy + self.stat7) % 1000
end
function C:step()
  self:move()
  self.ticks = self.ticks + 1
  self.hp = (self.hp + self.stat50) % 100
end
local objects, s = {}, 0
for i = 1, 20 do
  objects[i] = new(i)
end
for _ = 1, N * 100 do
  for i = 1, #objects do
    objects[i]:step()
  end
end
for i = 1, #objects do
  s = s + objects[i].x + objects[i].y + objects[i].hp
end
print(s)
