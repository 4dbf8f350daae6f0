-- A payload that is used only as a float is loaded straight into a float register.
local function f(p) return p.x * p.x end
for _ = 1, 12 do f({ x = 1.5 }) end
return f
