-- oracle: luajit2
local first, second = require "thread.exdata", require "thread.exdata2"
print(pcall(first))
local ffi = require "ffi"
print(first(), second(), first() == nil)

first(ffi.new("uintptr_t", 0xdeadbeef))
print(select("#", second(ffi.cast("char *", 16))), first(), second())
coroutine.wrap(function()
  print(first(), second())
  first(ffi.cast("void *", 1))
  print(first(), coroutine.wrap(function() return first() end)())
end)()
print(first(), (pcall(first, "text")))

local sum = 0
for i = 1, 1000 do
  if i % 100 == 0 then first(ffi.cast("void *", i)) end
  sum = sum + tonumber(ffi.cast("uintptr_t", first())) % 1000
end
print(sum)
