-- oracle: luajit2
local ffi = require "ffi"
local show, try = require("support.show").show, require("support.show").try

ffi.cdef [[
  void qsort(void *, size_t, size_t, int (*)(const int *, const int *));
  struct hooks { double (*scale)(double); };
]]

local numbers = ffi.new("int[6]", 4, -1, 9, 0, 7, 2)
ffi.C.qsort(numbers, 6, 4, function(a, b) return a[0] - b[0] end)
show(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5])

local many = ffi.cast("double (*)(int8_t, float, bool, uint64_t, const char *, int, int, int, int, double)", function(...)
  show(...)
  return 0.5
end)
show(many(-1, 1.5, true, 7, nil, 1, 2, 3, 4, 2.25))
show(ffi.cast("int8_t (*)(void)", function() return 255 end)(), ffi.cast("float (*)(void)", function() return 1.25 end)())
show(ffi.cast("bool (*)(int)", function(n) return n > 0 end)(1), ffi.cast("void (*)(void)", function() return 1 end)())
show(ffi.new("struct hooks", function(x) return 2 * x end).scale(4))

local factorial
factorial = ffi.cast("int (*)(int)", function(n) return n == 0 and 1 or n * factorial(n - 1) end)
show(factorial(10))
factorial:set(function(n) return -n end)
collectgarbage()
show(factorial(10), coroutine.wrap(function() return factorial(3) end)())
factorial:free()
try("freed", function() return (pcall(factorial, 1)), (pcall(factorial.free, factorial)) end)

try("error", ffi.cast("int (*)(void)", function() error("from Lua") end))
try("result", ffi.cast("int (*)(void)", function() return "text" end))
try("sort", ffi.C.qsort, numbers, 6, 4, function() error("in qsort", 0) end)
show(coroutine.wrap(function() return (pcall(ffi.cast("void (*)(void)", coroutine.yield))) end)())

-- A call that has been compiled may still reach a callback that changes what the loop sees.
local step, sum = 1, 0
local change = ffi.cast("int (*)(int)", function(i)
  if i == 250 then step = 0.5 end
  return i
end)
for i = 1, 300 do sum = sum + change(i) + step end
show(sum)
-- skip on static: it has no C function to call
