-- An upvalue that nothing can assign to any more is a constant.
local function make(scale) return function(n) return n * scale end end
local f = make(10)
for _ = 1, 12 do f(1) end
return f
