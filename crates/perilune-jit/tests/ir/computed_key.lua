-- A string that is not a constant is looked up by the runtime.
local function f(map, key) return map[key] end
for _ = 1, 12 do f({ moon = 1 }, "moon") end
return f
