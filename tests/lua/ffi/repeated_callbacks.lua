-- oracle: none
-- stress: no
-- Implicit conversions of one function share a callback.
local ffi = require "ffi"
ffi.cdef [[
  void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
  void *memmove(int (*)(void), const void *, size_t);
  struct hook { int (*run)(void); };
]]

local function one() return 1 end
local function two() return 2 end
local function address_of(f) return ffi.C.memmove(f, "", 0) end
assert(address_of(one) == address_of(one) and address_of(one) ~= address_of(two))

local numbers = ffi.new "int[1]"
local function compare() return 0 end
local function kilobytes_after(count)
  for _ = 1, count do ffi.C.qsort(numbers, 1, 4, compare) end
  collectgarbage()
  return collectgarbage "count"
end
local settled = kilobytes_after(5000)
assert(kilobytes_after(50000) < settled + 100)

-- Those that are made on purpose are their maker's to change.
for _, make in ipairs { ffi.cast, ffi.new } do
  local first, second = make("int (*)(void)", one), make("int (*)(void)", one)
  first:set(two)
  assert(first() == 2 and second() == 1 and ffi.new("struct hook", one).run() == 1)
  first:free()
  assert(second() == 1)
end

-- A shared one outlives all but its last `free`, and is no longer shared once it is changed.
local function three() return 3 end
local first, second = ffi.new("struct hook", three), ffi.new("struct hook", three)
assert(first.run == second.run and not pcall(first.run.set, first.run, two))
first.run:free()
assert(second.run() == 3)
second.run:set(two)
assert(second.run() == 2 and ffi.new("struct hook", three).run() == 3)
print "ok"
-- skip on static: it has no C function to call
