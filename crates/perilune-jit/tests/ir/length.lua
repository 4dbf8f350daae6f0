-- A length is computed once, while nothing is stored.
local function f(list) return #list + #list end
for _ = 1, 12 do f({ 1, 2 }) end
return f
