-- A byte is a load, behind a check of the length.
local function f(s, i) return (s:byte(i)) end
for _ = 1, 12 do f("moon", 2) end
return f
