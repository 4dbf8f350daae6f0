-- The profiler's thread must not read the guard page, into which a new frame reaches before it is touched.
-- oracle: none
-- flags: -jp
-- skip on linux, macos: only Windows grows a stack by a guard page
-- stress: no
local ffi = require "ffi"
ffi.cdef [[
  void GetCurrentThreadStackLimits(char **low, char **high);
  int VirtualProtect(void *, size_t, unsigned long, unsigned long *);
]]

-- Its frame is large, and its loop does not touch it.
local declarations, names = {}, {}
VALUES = {}
for k = 1, 180 do declarations[k], names[k], VALUES[k] = ("local v%d = VALUES[%d] + 0.5"):format(k, k), "v" .. k, k + 0.5 end
spin = load(([[local n, x = TURNS, 1 while n > 0 do n = n - 1 x = x ~ x << 1 ~ n end RESULT = x
  if COLD then %s other() RESULT = %s end return 1]]):format(table.concat(declarations, " "), table.concat(names, "+")))
function other() os.time() end
function down(depth) return (depth == 0 and spin() or down(depth - 1)) + 1 end
for i = 1, 20000 do
  TURNS, COLD = 20 + i % 3, i % 2 == 0
  spin()
  down(20)
end

-- Wine commits a whole stack, but moves a guard page as Windows does once there is one.
local low, high, READ_WRITE_GUARD = ffi.new "char *[1]", ffi.new "char *[1]", 0x104
ffi.C.GetCurrentThreadStackLimits(low, high)
ffi.C.VirtualProtect(high[0] - 256 * 1024, 4096, READ_WRITE_GUARD, ffi.new "unsigned long[1]")
TURNS, COLD = require("jit").status() and 20000000 or 1000, false
for k = 1, 25 do down(30000 + k * 6011) end
print "done"
