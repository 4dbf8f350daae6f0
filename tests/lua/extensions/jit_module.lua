-- oracle: luajit2
local jit = require "jit"
print(jit.os == require("ffi").os, jit.arch == require("ffi").arch, jit.version:match "^LuaJIT 2%.1%.", jit.version_num >= 20100)
print(require "jit.opt" == jit.opt, type(jit.status()))

local function state(...) print(table.concat(jit.prngstate(...), " ")) end
jit.off()
print((jit.status()))
jit.prngstate(32)
state { 432, 23, 50 }
state()
state { 1, 2, 3, 4, 5, 6, 7, 8 }
state(0)
for _, bad in ipairs { 2 ^ 32, -1, 0.5, { "1" }, { 1, 2, 3, 4, 5, 6, 7, 8, 9 }, "x" } do
  print(pcall(function() local _ = jit.prngstate(bad) end))
end
jit.prngstate { 1, 2, 3, 4, 5, 6, 7, 8 }
jit.on()

for _, flag in ipairs { 2, "+fold", "-sink", "noloop", "no-abc", "hotloop=10", "maxmcode=4096", 3, "hotloop", "x=1", "-x" } do
  print(flag, pcall(jit.opt.start, flag))
end
print(pcall(function() jit.off(1) end))

-- No switch changes a result.
local function sum(n)
  local total = 0
  for i = 1, n do total = total + i end
  return total
end
for _, switch in ipairs { jit.off, jit.on, jit.flush } do
  for _, arguments in ipairs { {}, { sum }, { true }, { true, true }, { sum, false } } do
    local total = 0
    for i = 1, 300 do
      total = total + sum(i)
      if i == 200 then switch((unpack or table.unpack)(arguments)) end
    end
    assert(total == 4545100)
  end
end
