-- oracle: none
-- skip on linux, macos: it calls the functions of Windows
local ffi = require "ffi"

ffi.cdef [[
  typedef unsigned long DWORD;
  typedef struct { short x, y; } COORD;
  DWORD __stdcall GetLastError(void);
  void __stdcall SetLastError(DWORD);
  __declspec(dllimport) DWORD __stdcall GetFileAttributesW(const wchar_t *);
  int __stdcall MultiByteToWideChar(unsigned, DWORD, const char *, int, wchar_t *, int);
  int __stdcall MulDiv(int, int, int);
  int __stdcall lstrlenW(const wchar_t *);
  char *__stdcall PathFindExtensionA(const char *);
  void __cdecl qsort(void *, size_t, size_t, int (__cdecl *)(const void *, const void *));
  double fma(double, double, double);
  double ldexp(double, int);
  double _jn(int, double);
  struct flags { char tag; unsigned low : 3, high : 9; short last : 2; };
]]
local C = ffi.C

assert(ffi.os == "Windows" and require("jit").os == "Windows" and ffi.abi "win" and ffi.arch == "x64")
assert(ffi.sizeof "long" == 4 and ffi.sizeof "long long" == 8 and ffi.sizeof "long double" == 8)
assert(ffi.sizeof "wchar_t" == 2 and ffi.new("wchar_t[1]", -1)[0] == 65535 and ffi.sizeof "char[sizeof(1L)]" == 4)
assert(ffi.sizeof "struct flags" == 12 and ffi.offsetof("struct flags", "low") == 4)
assert(ffi.offsetof("struct flags", "last") == 8)

-- The C runtime's DLL has no `printf` and the like.
ffi.cdef "int snprintf(char *, size_t, const char *, ...);"
local line = ffi.new "char[32]"
assert(C.snprintf(line, 32, "%s %.2f", "moon", 1.5) == 9 and ffi.string(line) == "moon 1.50")

-- A name gets its suffix, and no prefix.
assert(ffi.string(ffi.load("shlwapi").PathFindExtensionA "moon.lua") == ".lua")
assert(ffi.load("kernel32.dll").MulDiv(6, 7, 2) == 21 and not pcall(ffi.load, "no_such_library"))

-- The last two arguments are on the stack.
local UTF_8, FILE_NOT_FOUND, name = 65001, 2, ffi.new "wchar_t[16]"
assert(C.MultiByteToWideChar(UTF_8, 0, "pas là", -1, name, 16) == 7 and C.lstrlenW(name) == 6 and name[5] == 0xE0)

-- The error outlasts finding a symbol, a collection, a file, and compiling.
assert(C.GetFileAttributesW(name) == 0xFFFFFFFF and C.GetLastError() == FILE_NOT_FOUND)
for turn = 1, 1000 do
  C.SetLastError(turn)
  if turn % 250 == 0 then
    collectgarbage()
    io.open "no\\such\\folder"
  end
  assert(#("x"):rep(turn * 100):upper() > 0 and C.GetLastError() == turn)
end

-- A float's position chooses its register.
local function mixed()
  for turn = 1, 300 do
    assert(C.ldexp(turn, 2) == 4 * turn and C.fma(turn, 2, 0.5) == 2 * turn + 0.5 and C._jn(turn % 2, 0) == 1 - turn % 2)
  end
end
mixed()

-- A callback sees the error that C has, and C gets the one that it leaves.
local pair = ffi.new "int[2]"
local compare = ffi.cast("int (__stdcall *)(const void *, const void *)", function()
  C.SetLastError(C.GetLastError() + 1)
  return 0
end)
for turn = 1, 300 do
  C.SetLastError(turn)
  C.qsort(pair, turn % 100 == 0 and 2 or 0, 4, compare)
  assert(C.GetLastError() == turn + (turn % 100 == 0 and 1 or 0))
end
mixed()

local five = ffi.cast("float (*)(int, float, double, int, float)", function(a, b, c, d, e) return a + b * c - d * e end)
for turn = 1, 300 do assert(five(turn, 0.5, 3, 2, 0.25) == turn + 1) end
assert(ffi.cast("COORD (*)(COORD)", function(at) return { at.y, at.x } end) { 1, 2 }.x == 2)
print "ok"
