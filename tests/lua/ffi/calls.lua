-- oracle: luajit2
local ffi = require "ffi"
local show, try = require("support.show").show, require("support.show").try

ffi.cdef [[
  typedef struct { int quot, rem; } div_t;
  typedef struct { long long quot, rem; } lldiv_t;
  int abs(int);
  long long llabs(long long);
  size_t strlen(const char *);
  size_t measure(const char *) asm("strlen");
  char *strchr(const char *, int);
  double ldexp(double, int);
  float fmaxf(float, float);
  div_t div(int, int);
  lldiv_t lldiv(long long, long long);
  complex conj(complex);
  complex float conjf(complex float);
  long strtol(const char *, char **, int);
  void *malloc(size_t);
  void free(void *);
  int no_such_function(void);
]]
local C, printing = ffi.C, require "support.printing"
local m = ffi.load(ffi.os == "Windows" and "ucrtbase" or ffi.os == "OSX" and "m" or "libm.so.6")

show(C.abs(-3), C.abs(-3.9), C.abs(true), C.llabs(-2 ^ 40), C.strlen("four"), C.measure("five!"), m.ldexp(0.75, 3))
show(m.fmaxf(1.5, -2), ffi.string(C.strchr("a=b", 61)), C.strchr("ab", 61) == nil, C.abs, C.abs == C.abs)
show(C.div(17, 5).quot, C.div(17, 5).rem, C.lldiv(-2 ^ 40, 7).rem)
show(m.conj(ffi.new("complex", 1, 2)), m.conjf(ffi.new("complex float", 1.5, -2)))
show(select("#", C.free(C.malloc(8))), ffi.cast("int (*)(int)", C.abs)(-8), type(C))

local buffer = ffi.new("char[200]")
local function format(...)
  return ffi.string(buffer, printing.snprintf(buffer, 200, ...))
end
local int = ffi.typeof("int")
show(format("plain"), format("%s %g %d %lld %d", "text", 2.5, int(-4), nil, true))
show(format("%g %d %llu %s", ffi.new("float", 0.5), ffi.new("char", 65), (ffi.new("uint64_t") - 1), ffi.new("char[3]", "hi")))
show(format(("%d "):rep(7) .. ("%g "):rep(9), int(1), int(2), int(3), int(4), int(5), int(6), int(7),
  1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5))

local rest, digits = ffi.new("char *[1]"), "42rest"
show(C.strtol(digits, rest, 10), ffi.string(rest[0]))
ffi.errno(0)
C.strtol(("9"):rep(30), nil, 10)
show(ffi.errno(), ffi.errno(3), ffi.errno())

local sum = 0
for i = 1, 300 do sum = sum + C.abs(-i) + m.ldexp(i, 1) + tonumber(C.strlen("abc")) end
show(sum)

try("few", function() return C.abs() end)
try("many", function() return C.abs(1, 2) end)
try("type", function() return (select(2, pcall(C.strlen, 1)):match("%(.*%)")) end)
try("undeclared", function() return C.undeclared end)
try("absent", function() return (pcall(function() return C.no_such_function end)) end)
try("function", function() C.abs = nil end)
-- skip on static: it has no C function to call
