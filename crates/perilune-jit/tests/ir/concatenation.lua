-- The operands go to their slots, and the runtime joins them.
local function f(s, n) return s .. n end
for _ = 1, 12 do f("moon", 1) end
return f
