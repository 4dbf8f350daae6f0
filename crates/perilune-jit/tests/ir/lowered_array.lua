-- Elements become bytes and words on either side of an array, and bounds an unsigned comparison.
local function f(list, i) list[i], list[i + 1] = 1, 2 end
for _ = 1, 12 do f({ 0, 0 }, 1) end
return f
