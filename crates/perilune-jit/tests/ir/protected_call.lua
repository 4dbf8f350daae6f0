-- `pcall` is an operation of its own.
local function one() return 1 end
local function f() return (pcall(one)) end
for _ = 1, 12 do f() end
return f
