-- Lua 5.5 counts the objects that `__call` adds to the arguments. The FFI's messages number them as in 5.4.
-- oracle: none
-- flags: --lua55
-- skip on static: it has no C function to call
local ffi = require "ffi"
ffi.cdef "int abs(int); int strncmp(const char *, const char *, size_t);"
local function complaint(f) print((select(2, pcall(f)):match "bad .-'.-'")) end
complaint(function() ffi.C.abs("x") end)
complaint(function() ffi.C.strncmp("x", {}, 1) end)
