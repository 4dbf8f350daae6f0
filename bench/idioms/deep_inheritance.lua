-- Methods found eight __index links up.
local N = 3000000
local C = {}
C.__index = C
function C:area() return self.w * self.h end
C.scale = 2
for i = 1, 8 do
  local D = setmetatable({}, C)
  D.__index = D
  D["m" .. i] = i
  C = D
end
local o, s = setmetatable({ w = 2, h = 3 }, C), 0
for i = 1, N do
  o.w = i % 10
  s = s + o:area() * o.scale
end
print(s)
