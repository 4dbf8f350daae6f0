-- A shape and a field become loads and stores.
local function f(p) p.y = 1 end
for _ = 1, 12 do f({ x = 1 }) end
return f
