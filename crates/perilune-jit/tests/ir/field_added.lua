-- A new field moves the table to a known shape, in place if it has room.
local function f(p) p.y = 1 end
for _ = 1, 12 do f({ x = 1 }) end
return f
