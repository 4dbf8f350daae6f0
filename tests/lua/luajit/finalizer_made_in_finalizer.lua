-- A finalizer that is registered by another finalizer while the state closes still runs.
-- flags: --luajit
-- oracle: luajit2
local ffi = require "ffi"
KEEP = newproxy(true)
getmetatable(KEEP).__gc = function()
  print "outer"
  ffi.gc(ffi.new "int[1]", function() print "inner cdata" end)
  getmetatable(newproxy(true)).__gc = function() print "inner proxy" end
end
print "end"
