-- flags: --luajit
-- oracle: luajit2
-- stress: no
-- A first version gives way to a fuller one at a call of a ctype, whose `__new` still gets every argument.
local ffi = require "ffi"
ffi.cdef "typedef struct { double x, y; } Point;"
local Point = ffi.metatype("Point", { __new = function(ctype, x, y)
  local sum = 0
  if x > 5 then sum = sum + 1 else sum = sum + 2 end
  if x % 2 == 0 then sum = sum + x else sum = sum - x end
  if x % 3 == 0 then sum = sum * 2 else sum = sum * 3 end
  return ffi.new(ctype, sum, y)
end })
local function height(i) return Point(i, 1).y end
local total = 0
for i = 1, 300000 do total = total + height(i) end
print(total)
