-- oracle: luajit2
-- skip on musl, macos, windows: these names and messages are those of GNU's C library
local ffi = require "ffi"
local show, try = require("support.show").show, require("support.show").try

ffi.cdef [[
  double ldexp(double, int);
  int snprintf(char *, size_t, const char *, ...);
]]
local buffer = ffi.new "char[20]"
show(ffi.load("libm.so.6").ldexp(0.75, 3), ffi.string(buffer, ffi.C.snprintf(buffer, 20, "%p", nil)))
try("library", ffi.load, "no_such_library")
