-- An element takes a check of its bound and of its tag.
local function f(list, i) return list[i] end
for _ = 1, 12 do f({ 1.5, 2.5 }, 2) end
return f
