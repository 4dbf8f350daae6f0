-- An upvalue that a closure assigns to is loaded and stored.
local count = 0
local function f() count = count + 1 end
for _ = 1, 12 do f() end
return f
