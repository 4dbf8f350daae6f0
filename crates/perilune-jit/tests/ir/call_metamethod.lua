-- An object's `__call` is inlined, with the arguments moved up.
local Callable = { __call = function(_, n) return n + 1 end }
local function f(object) return object(1) + 1 end
for _ = 1, 12 do f(setmetatable({}, Callable)) end
return f
