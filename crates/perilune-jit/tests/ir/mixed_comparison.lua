-- An integer is compared with a float only where it converts exactly.
local function f(n, x) return n < x end
for _ = 1, 12 do f(1, 1.5) end
return f
