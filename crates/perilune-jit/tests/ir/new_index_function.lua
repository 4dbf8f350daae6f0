-- A `__newindex` function is inlined where the key is absent.
local Frozen = { __newindex = function() end }
local function f(t) t.x = 1 end
for _ = 1, 12 do f(setmetatable({}, Frozen)) end
return f
