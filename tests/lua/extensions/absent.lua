-- oracle: none
-- flags: --pure
for _, name in ipairs { "bit", "jit", "ffi", "string.buffer", "table.new", "thread.exdata" } do
  assert(not pcall(require, name), name)
end
print(math.vector3, math.immutableVector2, math.transform, math.box, math.color, jit, bit)
