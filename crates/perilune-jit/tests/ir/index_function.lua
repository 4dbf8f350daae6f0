-- An `__index` function is inlined where the key is absent.
local Doubles = { __index = function(_, n) return n * 2 end }
local function f(t, n) return t[n] end
for _ = 1, 12 do f(setmetatable({}, Doubles), 3) end
return f
