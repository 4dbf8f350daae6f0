-- Declares `snprintf`, and gives a library that has it. In Windows' C runtime it is only an inline function.
local ffi = require "ffi"
local is_windows = ffi.os == "Windows"
ffi.cdef("int snprintf(char *, size_t, const char *, ...)" .. (is_windows and ' asm("_snprintf");' or ";"))
return is_windows and ffi.load "msvcrt" or ffi.C
