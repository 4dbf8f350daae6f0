-- oracle: luajit2
local ffi = require "ffi"
local show, try = require("support.show").show, require("support.show").try

ffi.cdef [[
  typedef struct point { int x, y; } point;
  union number { int i; double d; };
  enum color { RED, GREEN = 5, BLUE };
  struct opaque;
  struct tail { double head; short items[?]; };
  struct scoped { static const int LIMIT = 1 << 4; enum { INNER = -3 }; int value; };
  static const unsigned PIVOT = (3426782842u ^ 1 ^ 1921) % 960 + 481;
]]

for _, name in ipairs {
  "void", "bool", "short", "unsigned", "int64_t", "size_t", "float", "complex", "complex float",
  "const char *", "int *const *volatile", "int &", "int (&)[2]", "int[3][4]", "int[]", "int[?]", "const int[2]",
  "int (*(*[1][2])[3][4])[5][6]", "int (*const)(void)", "void (*(int))(int)", "point", "const point *",
  "union number", "enum color", "struct opaque *", "char[BLUE]", "char[sizeof(point) * 2]",
  "float __attribute__((vector_size(16)))", "int __attribute__((aligned(32)))", "struct { char c; long long l; }",
} do
  show(name, ffi.typeof(name), ffi.alignof(name), (ffi.sizeof(name, 3)))
end

show(ffi.sizeof("struct opaque"), ffi.sizeof("struct tail", 5), ffi.sizeof(ffi.new("struct tail", 5)))
show(ffi.sizeof("int[?]", -1), ffi.sizeof(ffi.new("int[?]", 7)), ffi.sizeof(ffi.new("point[2]")[1]))

local scoped = ffi.typeof("struct scoped")
show(ffi.C.BLUE, ffi.C.PIVOT, ffi.C.INNER, scoped.LIMIT, scoped.INNER, scoped().LIMIT)
try("constant", function() scoped().LIMIT = 1 end)
try("no constant", function() return scoped.value end)

local point = ffi.typeof("point")
show(point == ffi.typeof(point()), point == ffi.typeof("struct point"), point == scoped, type(point), type(point()))
show(ffi.typeof("$ *[$]", point, 3), ffi.new(ffi.typeof("struct { $ $; }", point, "at"), { { 1, 2 } }).at.y)
show(ffi.typeof("struct { int x; }") == ffi.typeof("struct { int x; }"), ffi.typeof(ffi.new("point[1]")[0]))
ffi.cdef("typedef $ $[$];", point, "triangle", 3)
show(ffi.sizeof("triangle"), getmetatable(point), getmetatable(point()))

local samples = { point(), ffi.new("const point"), ffi.new("point *"), ffi.new("point[1]")[0], ffi.new("int[2]"),
  ffi.new("unsigned *"), ffi.new("int"), point, 1, "point" }
for _, name in ipairs { "point", "point *", "void *", "int *", "const int[2]", "int[3]", "int", "unsigned" } do
  local answers = {}
  for i, sample in ipairs(samples) do answers[i] = ffi.istype(name, sample) and "y" or "-" end
  show(name, table.concat(answers))
end

for _, name in ipairs { "64bit", "32bit", "le", "be", "fpu", "hardfp", "softfp", "gc64", "other" } do
  show(name, ffi.abi(name))
end
for _, source in ipairs { "mystery", "struct mystery", "int[", "int x", "int;" } do try(source, ffi.typeof, source) end
for _, source in ipairs { "struct point { int z; };", "enum { RED };", "int a;\nint b c;" } do
  try("cdef", ffi.cdef, source)
end
