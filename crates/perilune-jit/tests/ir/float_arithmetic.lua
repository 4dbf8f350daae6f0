-- An integer operand is converted, and a division by a power of two is a multiplication.
local function f(x, n) return (x + n) / 4 end
for _ = 1, 12 do f(1.5, 2) end
return f
