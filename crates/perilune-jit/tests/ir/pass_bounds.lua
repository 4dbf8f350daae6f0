-- An array that has a second element has a first, but may lack a third.
local function f(list) return list[2] + list[1] + list[3] end
for _ = 1, 12 do f({ 1, 2, 3 }) end
return f
