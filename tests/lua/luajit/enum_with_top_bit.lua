-- Flags from a header, with 1 << 31 beside 0xffffffff, stay 32 bits wide and read as Lua numbers.
-- flags: --luajit
-- oracle: luajit2
local ffi = require "ffi"
ffi.cdef "enum flags { LOW = 1, HIGH = 1 << 31, ALL = 0xffffffff };"
print(type(ffi.C.LOW), type(ffi.C.HIGH), type(ffi.C.ALL), ffi.sizeof "enum flags")
print(pcall(function() return "mask " .. ffi.C.ALL end))
