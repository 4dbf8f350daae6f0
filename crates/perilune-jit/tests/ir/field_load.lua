-- One guard of the shape serves both fields.
local function f(p) return p.x + p.y end
for _ = 1, 12 do f({ x = 1, y = 2 }) end
return f
