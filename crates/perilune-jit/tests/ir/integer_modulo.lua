-- A divisor that is not a constant is guarded.
local function f(a, b) return a % b end
for _ = 1, 12 do f(7, 3) end
return f
