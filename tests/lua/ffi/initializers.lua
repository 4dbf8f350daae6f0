-- oracle: luajit2
local ffi = require "ffi"
local show, try = require("support.show").show, require("support.show").try

ffi.cdef [[
  struct pair { int a, b; };
  union either { int i; double d; };
  struct nested { int x; struct pair y; struct { int p, q; }; int list[2]; };
  struct tail { int count; short items[?]; };
  struct bits { int small : 3; int : 5; unsigned wide : 20; bool on : 1; };
  struct frozen { const int fixed; int loose; };
  typedef int lanes __attribute__((vector_size(16)));
]]

local function list(name, ...)
  try(name, function(...)
    local array = ffi.new(name, ...)
    return array[0], array[1], array[2]
  end, ...)
end
for _, init in ipairs { {}, { 1 }, { 1, 2 }, { [0] = 1 }, { [0] = 1, 2, 3 }, { [0] = 1, 2, 3, 4 }, { 1, nil, 3 } } do
  list("int[3]", init)
end
list("int[3]", 9)
list("int[3]", 9, 8)
list("int[3]", 1, 2, 3, 4)
list("int[3]", ffi.new("int[3]", 4, 5, 6))
list("int[?]", 3, 7)
list("int[?]", 3, 7, 8)
list("int[?]", 3, { 7, 8, 9 })
list("int[?]", 3, 1, 2, 3, 4)
list("char[3]", "ab")
list("char[3]", "abcdef")
list("uint8_t[?]", 3, "ab")
list("lanes", 5)
list("lanes", 5, 6)
list("lanes", { 1, 2, 3 })

for _, init in ipairs { {}, { 1 }, { [0] = 1, 2 }, { b = 2 }, { a = 1, c = 3 }, { 1, 2, 3 }, { 5, b = 6 } } do
  local pair = ffi.new("struct pair", init)
  show(pair.a, pair.b)
end
show(ffi.new("union either", { d = 2.5 }).d, ffi.new("union either", { 1, 2 }).i, ffi.new("union either", 3).i)
try("union", ffi.new, "union either", 1, 2)
try("struct", ffi.new, "struct pair", 1, 2, 3)
try("scalar", ffi.new, "int", 1, 2)

for _, nested in ipairs {
  ffi.new("struct nested", 1, { 2, 3 }, 4, 5, { 6 }), ffi.new("struct nested", { 1, { 2, 3 }, 4 }),
  ffi.new("struct nested", { y = ffi.new("struct pair", 8, 9), q = 1, list = { 2, 3 } }),
} do
  show(nested.x, nested.y.a, nested.y.b, nested.p, nested.q, nested.list[0], nested.list[1])
  nested.y = { b = 4 }
  show(nested.y.a, nested.y.b, ffi.new("struct nested", nested).y.b)
end
local pairs_of = ffi.new("struct pair[3]", { { 1, 2 } })
show(pairs_of[2].b, ffi.new("struct pair[2]", { 1, 2 }, { 3, 4 })[1].a)

local tail = ffi.new("struct tail", 3, 2, { 10, 20 })
show(tail.count, tail.items[0], tail.items[1], tail.items[2])

local bits = ffi.new("struct bits", 5, 0xfffff, true)
show(bits.small, bits.wide, bits.on)
bits.wide, bits.small, bits.on = 0x123456, 3, false
show(bits.small, bits.wide, bits.on)

local frozen = ffi.new("struct frozen[1]", { { 1, 2 } })
try("field", function() frozen[0].fixed = 2 end)
try("whole", function() frozen[0] = { 3, 4 } end)
try("element", function() ffi.new("const int[1]")[0] = 1 end)
try("array", function() ffi.new("int[1][2]")[0] = ffi.new("const int[2]") end)
try("part", function() ffi.new("complex").re = 1 end)
try("member", function() return frozen[0].other end)
try("key", function() return frozen[true] end)
try("index", function() return frozen[0][1] end)
try("number", function() return ffi.new("int")[0] end)
try("unsized", function() return ffi.new("void *")[0] end)

for shift = 3, 10 do
  local aligned = ffi.new(ffi.typeof("struct { char c __attribute__((aligned($))); }", 2 ^ shift), 7)
  show(tonumber(ffi.cast("uintptr_t", ffi.cast("void *", aligned)) % 2 ^ shift), aligned.c)
end

local buffer = ffi.new("char[8]")
ffi.fill(buffer, 7, 0x141)
ffi.copy(buffer + 1, "xy")
show(ffi.string(buffer), (ffi.string(buffer, 6):gsub("%z", "0")), ffi.string("literal", 3))
ffi.copy(buffer, "12345", 4)
ffi.fill(buffer + 5, 1)
show(ffi.string(buffer))
