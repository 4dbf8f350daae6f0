-- A message handler that fails is not called again.
-- flags: --luajit
-- oracle: luajit2
local calls = 0
print(xpcall(error, function() calls = calls + 1 error "again" end))
print(calls)
