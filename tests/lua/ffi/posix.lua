-- oracle: luajit2
-- skip on windows: these functions and variables are POSIX's
-- skip on static: it has no C function to call
local ffi = require "ffi"
local show = require("support.show").show

ffi.cdef [[
  typedef struct FILE FILE;
  struct in_addr { uint32_t s_addr; };
  char *inet_ntoa(struct in_addr);
  int fileno(FILE *);
  int close(int);
  int optind;
]]
local C = ffi.C

show(ffi.string(C.inet_ntoa { 0x04030201 }), C.fileno(io.stderr))
ffi.errno(0)
show(C.close(-1), ffi.errno())

show(C.optind)
C.optind = 5
show(C.optind)
