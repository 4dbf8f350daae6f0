-- A comparison with what `type` gives is a test of the tag.
local function f(v) return type(v) == "number" end
for _ = 1, 12 do f(1) f("text") end
return f
