-- A hook covers every coroutine, so an instruction budget or a coverage tool sees them too.
-- flags: --luajit
-- oracle: luajit2
jit.off()
debug.sethook(function() debug.sethook() error("over budget", 0) end, "", 10000)
local ok, message = coroutine.resume(coroutine.create(function() for _ = 1, 1e6 do end return "finished" end))
debug.sethook()
print(ok, message)
