-- The lesser of two integers takes no branch.
local function f(a, b) return (math.min(a, b)) end
for _ = 1, 12 do f(1, 2) end
return f
