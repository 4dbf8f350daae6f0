-- --luajit (any JIT mode): exact ties round to even (0.12 0 2); LuaJIT rounds them up. Not in docs/luajit.md
print(string.format("%.2f %.0f %.0f", 0.125, 0.5, 2.5), 1234567890123.25)
-- flags: --luajit
-- oracle: luajit2
