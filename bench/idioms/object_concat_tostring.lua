-- __concat and __tostring on objects.
local N = 4000000
local mt = { __concat = function(a, b) return a.v + b.v end, __tostring = function(a) return a.name end }
local objects, n = {}, 0
for i = 1, 16 do
  objects[i] = setmetatable({ v = i % 5, name = "obj" .. i }, mt)
end
for i = 1, N do
  local a, b = objects[i % 16 + 1], objects[i % 13 + 1]
  n = n + (a .. b) + #tostring(a)
end
print(n)
