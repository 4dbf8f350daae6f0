-- --luajit (any JIT mode): x - 0 loses a negative zero, since it is compiled as x + 0
local z = 0
local n = -z
print(n - 0, 1 / (n - 0))
-- flags: --luajit
-- oracle: luajit2
