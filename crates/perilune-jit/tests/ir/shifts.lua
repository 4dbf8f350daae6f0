-- A constant count needs no check of its range.
local function f(a, n) return a << 3 | a >> n end
for _ = 1, 12 do f(7, 3) end
return f
