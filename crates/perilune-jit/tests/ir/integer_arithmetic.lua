-- Operands are guarded once, and constants are folded into one addition.
local function f(a, b) return (a + 1 + 2) * 8 - b + a end
for _ = 1, 12 do f(1, 2) end
return f
