-- A for loop with a step of zero is no error, and ceil keeps the sign of zero.
-- flags: --luajit
-- oracle: luajit2
local ok = pcall(function() for _ = 2, 1, 0 do end end)
print(ok, math.ceil(-0.25))
