-- Two common tests for LuaJIT.
print(tostring(assert):match "builtin" ~= nil) -- busted/luajit.lua
print(({ false, [1] = true })[1])              -- pure_lua_SHA
-- flags: --luajit
-- oracle: luajit2
