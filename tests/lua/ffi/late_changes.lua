-- oracle: none
-- Code that was compiled before the first cdata, a metatype or the first callback must notice them.
local function count_nils(value)
  local nils = 0
  for _ = 1, 1000 do
    if value == nil then nils = nils + 1 end
  end
  return nils
end
assert(count_nils(1) == 0 and count_nils(io.stdout) == 0 and count_nils(nil) == 1000)

local ffi = require "ffi"
assert(count_nils(ffi.new("void *")) == 1000)

local late, sum = ffi.typeof("struct { int value; }"), 0
for i = 1, 1000 do
  if i == 991 then ffi.metatype(late, { __new = function(self) return ffi.new(self, -1) end }) end
  sum = sum + late(1).value
end
assert(sum == 980)

ffi.cdef "int abs(int);"
local callee, total = ffi.cast("int (*)(int)", ffi.C.abs), 0
for i = 1, 1000 do
  if i == 991 then
    callee = ffi.cast("int (*)(int)", function()
      collectgarbage()
      return 100
    end)
  end
  total = total + callee(-1)
end
assert(total == 1990)
print "ok"
-- skip on static: it has no C function to call
