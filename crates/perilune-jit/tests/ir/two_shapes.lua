-- A field that has been seen in two slots is found by a branch on the shape.
local function f(p) return p.x end
for _ = 1, 12 do f({ x = 1 }) f({ w = 0, x = 1 }) end
return f
