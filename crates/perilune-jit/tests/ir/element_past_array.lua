-- A key that has been seen outside the array is looked up by the runtime.
local function f(map, i) return map[i] end
for _ = 1, 12 do f({ [100] = true }, 100) end
return f
