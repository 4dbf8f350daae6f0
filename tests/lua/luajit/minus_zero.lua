-- Subtracting zero keeps the sign of a zero.
local z = 0
local n = -z
print(n - 0, 1 / (n - 0))
-- flags: --luajit
-- oracle: luajit2
