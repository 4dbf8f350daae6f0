-- oracle: none
-- flags: -jon
-- stress: no
local jit, statistics = require "jit", require "jit.stats"

local function new_loop() return assert(load "return function(n) for _ = 1, n do end end")() end
local function compiles(loop, turns)
  local before = statistics()
  loop(turns or 100000)
  return statistics() > before
end
jit.off(compiles)
jit.off(new_loop)

-- Some systems have no JIT.
if jit.status() then
  local loop = new_loop()
  assert(compiles(loop) and not compiles(loop))
  jit.flush(loop)
  assert(compiles(loop))
  jit.flush()
  assert(compiles(loop))
  jit.off(loop)
  assert(not compiles(loop))
  jit.on(loop)
  assert(compiles(loop))
  jit.off()
  assert(not jit.status() and not compiles(loop) and not compiles(new_loop()))
  jit.on()
  assert(jit.status() and compiles(new_loop()))

  local outer = assert(load "for _ = 1, ... do end return function(n) for _ = 1, n do end end")
  jit.off(outer, false)
  assert(not compiles(outer(0)) and compiles(outer))

  jit.opt.start "hotloop=5000"
  assert(not compiles(new_loop(), 4000))
  jit.opt.start "hotloop=3"
  assert(compiles(new_loop(), 10))

  local function flags() return table.concat({ select(2, jit.status()) }, " ") end
  jit.opt.start("-sink", "noloop")
  assert(flags() == "cse dce fwd inline")
  jit.opt.start(0)
  assert(flags() == "" and compiles(new_loop()))
  jit.opt.start()
  assert(flags() == "cse dce fwd loop sink inline")
end
print "ok"
