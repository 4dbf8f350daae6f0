-- oracle: luajit2
-- Short-lived cdata in hot loops: each loop ends in turns that are unlike those that were compiled.
local ffi = require "ffi"
local show = require("support.show").show

-- LuaJIT's compiler assumes that pointers to different types never alias, so the record is its interpreter's.
if jit then jit.off() end

ffi.cdef [[
  typedef struct { float x, y; int16_t id; } mixed;
  typedef struct { double x, y; } pair;
  typedef struct { int value; } counter;
  long strtol(const char *, char **, int);
  int8_t narrow(int) asm("abs");
  double ldexp(double, int);
  float fmaxf(float, float);
  size_t strlen(const char *);
]]
local N, C, printing = 400, ffi.C, require "support.printing"
local mixed, pair, u64, i64 = ffi.typeof("mixed"), ffi.typeof("pair"), ffi.typeof("uint64_t"), ffi.typeof("int64_t")

local function run(label, loop)
  show(label, loop())
  show(label, loop())
end

run("carried", function()
  local sum, other, kept = pair(0, 0), mixed(), {}
  for i = 1, N do
    sum = pair(sum.x + i, sum.y - 0.5)
    other = mixed(other.y + 1 / 3, other.x, other.id + 300)
    if i > N - 3 then kept[#kept + 1] = sum end
  end
  kept[3].x = -1
  return sum.x, sum.y, kept[1].x, other.x, other.y, other.id
end)

run("shared", function()
  local a, b = pair(1, 0), pair(2, 0)
  for i = 1, N do
    a.y = a.y + 1
    b.y = b.y + 10
    if i % 100 == 0 then b = a else a, b = pair(b.x, b.y), pair(a.x, a.y) end
  end
  return a.x, a.y, b.x, b.y, rawequal(a, b)
end)

run("collected", function()
  local total, text = pair(0, 0), ""
  for i = 1, 5 * N do
    total.x = total.x + 1
    text = "garbage that asks for a collection while the struct is virtual " .. i
  end
  return total.x, #text
end)

run("nested", function()
  local rows, sum = ffi.new("struct { int cells[8]; }[50]"), 0
  for i = 0, 49 do
    local cells = rows[i].cells
    for j = 0, 7 do cells[j] = i * j end
    for j = 7, 0, -1 do sum = sum + cells[j] end
  end
  return sum, rows[49].cells[7]
end)

run("integers", function()
  local a, b, below = u64(1), i64(-1), 0
  for i = 1, N do
    a = a * 1000003 + 7 - a / 5 + a % (N - i)
    b = -b * 31 - i + b / 8 + b % 7 + 100 / (b % 3)
    if a < b then below = below + 1 end
    if b <= 0 or 5 > b then below = below + 1000 end
  end
  return a, b, below
end)

run("pointers", function()
  local array = ffi.new("mixed[?]", N + 1)
  local first, last, distance = array + 0, array + N, 0
  local cursor = first
  while cursor < last do
    cursor.id, cursor[1].x = last - cursor, 0.1
    distance = distance + (first - cursor) + tonumber(ffi.cast("uintptr_t", cursor) - ffi.cast("uintptr_t", first))
    cursor = 1 + cursor
  end
  return distance, array[7].id, array[N].x, cursor == last
end)

run("equality", function()
  local values = { ffi.new("void *"), ffi.cast("int *", 8), u64(0), pair(), false, 0, io.stdout }
  local nils, zeros = 0, 0
  for i = 1, N do
    local value = values[i < N - 30 and 1 + i % 2 or 1 + i % 8]
    if value == nil then nils = nils + 1 end
    if 0 == value then zeros = zeros + 1 end
  end
  return nils, zeros
end)

run("late cdata", function()
  local nils, null = 0, ffi.new("void *")
  for i = 1, N do
    local value = i < N - 5 and i or null
    if value == nil then nils = nils + 1 end
  end
  return nils
end)

run("functions", function()
  local bytes, count = ffi.new("uint8_t[8]", 1), 0
  for i = 1, N do
    local value = i % 3 == 0 and i or i < N - 5 and pair(i) or mixed()
    if ffi.istype(pair, value) then count = count + ffi.sizeof(pair) end
    if type(value) == "cdata" then count = count + 1000 end
    local words, filled = ffi.cast("int16_t *", bytes), ffi.new("int8_t[3]", i)
    words[i % 4] = -i
    count = count + bytes[1] + filled[2] + tonumber(ffi.cast("int8_t", i)) + ffi.new("complex", i, 2).im
  end
  return count
end)

run("calls", function()
  local buffer, rest, sum = ffi.new("char[64]"), ffi.new("char *[1]"), 0
  local functions = { C.ldexp, ffi.cast("double (*)(double, int)", C.ldexp) }
  for i = 1, N do
    sum = sum + printing.snprintf(buffer, 64, "%d %.1f %s", ffi.new("int", -i), i / 2, i < N - 5 and "a" or buffer + 60)
    sum = sum + tonumber(C.strtol(buffer, i % 2 == 0 and rest or nil, 10)) + C.narrow(i) + C.fmaxf(i / 3, 7)
    sum = sum + functions[1 + i % 2](0.5, i % 5) + tonumber(C.strlen(("x"):rep(i % 50) .. "y"))
  end
  return sum, rest[0] - buffer
end)

local counter = ffi.metatype("counter", {
  __new = function(self, value) return ffi.new(self, 2 * value) end,
  __eq = function(a, b) return b == 0 or a.value < 0 end,
  __len = function(self) return self.value end,
  __lt = function(a, b) return a < b.value end,
  __index = function(self, key) return key == "double" and 2 * self.value or key end,
})
run("metatype", function()
  local sum = 0
  for i = 1, N do
    local object = counter(i)
    sum = sum + #object + object.double + object[i]
    if object == object and object ~= counter(1) and object == 0 and 100 < object then sum = sum + 0.5 end
  end
  return sum
end)
-- skip on static: it has no C function to call
