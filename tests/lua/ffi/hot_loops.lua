-- oracle: luajit2
-- Loops over cdata whose types, aliases and escapes change after they have been compiled.
local ffi = require "ffi"
local show, try = require("support.show").show, require("support.show").try

ffi.cdef [[
  typedef struct { float x; double y; int8_t tag; bool on; uint16_t bits : 5; } item;
  typedef struct node { struct node *next; int value; } node;
  typedef struct { double x, y; } pair;
  int abs(int);
  double fabs(double);
  float truncf(float);
  void *memset(void *, int, size_t);
]]
local N = 300

for _, name in ipairs { "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "float", "double" } do
  local run = load [[
    local array, n = ...
    local sum = 0
    for i = 0, n - 1 do array[i] = i * 997 - 1000 end
    for i = 0, n - 1 do sum = sum + array[i] end
    for i = 0, n - 1 do array[i] = i * 0.25 end
    for i = 0.0, n - 1 do sum = sum + array[i] end
    return sum
  ]]
  show(name, run(ffi.new(name .. "[?]", N), N), run(ffi.new("int[300]"), N), run(ffi.new(name .. "[?]", N), N))
end

local items = ffi.new("item[?]", N)
for i = 0, N - 1 do
  local item = items[i]
  item.x, item.y, item.tag, item.on, item.bits = i / 3, i, i, i % 3 == 0, i
end
local sum, kept = 0, nil
for i = 0, N - 1 do
  local item = items[i]
  if item.on then sum = sum + item.x + item.y + item.tag + item.bits end
  if i == 280 then kept = item end
end
kept.y = -1
show(sum, items[280].y, kept)

local nodes = ffi.new("node[?]", N)
for i = 0, N - 1 do nodes[i].value, nodes[i].next = i, i < N - 1 and nodes + (i + 1) or nil end
local cursor, count = nodes + 0, 0
while cursor ~= nil do cursor, count = cursor.next, count + cursor.value end
show(count, cursor)

local words = ffi.new("union { int whole[2]; uint8_t bytes[8]; }")
local seen = 0
for i = 1, N do
  words.whole[0] = i
  words.bytes[1] = 0
  seen = seen + words.whole[0]
  ffi.C.memset(words, 1, 1)
  seen = seen + words.whole[0]
end
show(seen)

local pair
pair = ffi.metatype("pair", {
  __add = function(a, b) return pair(a.x + b.x, a.y + b.y) end,
  __index = { dot = function(a, b) return a.x * b.x + a.y * b.y end },
})
local total, saved, dots = pair(0, 0), {}, 0
for i = 1, N do
  local step = pair(i, 0.5)
  local alias = step
  alias.y = 1
  total = total + step
  dots = dots + step:dot(total)
  if i > 290 then saved[#saved + 1] = step end
  if i == 295 then alias.x = -1 end
end
show(total.x, total.y, dots, #saved, saved[5].x, saved[6].x)

local hash, wide = ffi.new("uint64_t", 5381), 0
for i = 1, N do
  hash = hash * 33 + i
  if hash > 2 ^ 62 then wide = wide + 1 end
end
show(hash, hash % 1000, wide)

local result = 0
for i = 1, N do result = result + ffi.C.abs(i < 290 and -i or -0.5 - i) + ffi.C.fabs(-i) + ffi.C.truncf(i / -4) end
show(result)

local last
try("late", function()
  for i = 1, N do
    last = i
    items[0].y = i < 299 and i or "text"
  end
end)
show(last, items[0].y)
-- skip on static: it has no C function to call
