-- tonumber of a ctype is a number that tells types apart, and ffi.typeinfo takes it.
-- flags: --luajit
-- oracle: luajit2
local ffi = require "ffi"
local int, float = tonumber(ffi.typeof "int"), tonumber(ffi.typeof "float")
print(type(int), int ~= float, int == tonumber(ffi.typeof(ffi.new "int")))
print(ffi.typeinfo and ffi.typeinfo(int).size)
