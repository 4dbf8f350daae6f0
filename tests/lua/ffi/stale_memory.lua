-- oracle: luajit2
-- Compiled code reads C memory, has a library function change it, and reads it again.
local ffi = require "ffi"

ffi.cdef "typedef struct { int value; } box;"
local boxes, source = ffi.new("box[2]"), ffi.new("box", 9)
local buffer = require("string.buffer").new():put("abcd")

for name, change in ipairs {
  function(i) ffi.fill(boxes, 1, i) end,
  function(i) ffi.copy(boxes, i % 2 == 0 and "a" or "b") end,
  function(i) source.value = i boxes[0] = source end,
} do
  local sum = 0
  for i = 1, 3000 do
    local before = boxes[0].value
    change(i)
    sum = sum + math.abs(boxes[0].value - before)
  end
  print(name, sum)
end

local bytes, letters, changes = buffer:ref(), {"x", "y"}, 0
for i = 1, 3000 do
  local letter, before = letters[i % 2 + 1], bytes[0]
  buffer:reset():put(letter)
  if bytes[0] ~= before then changes = changes + 1 end
end
print(changes)
