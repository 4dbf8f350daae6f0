-- oracle: none
-- stress: no
local gcstats = require("jit").gcstats

local function during(work)
  collectgarbage()
  gcstats(true)
  work()
  return gcstats()
end

local kept = {}
local s = during(function()
  collectgarbage("stop")
  for i = 1, 1000 do kept[i] = { i } end
  collectgarbage("restart")
end)
assert(s.new_gcobj_calls >= 1000 and s.new_gcobj_calls < 1100 and s.alloc_calls >= s.new_gcobj_calls)
assert(s.alloc_bytes > 48000 and s.realloc_calls > 0 and s.realloc_bytes > 0)
assert(s.cycle_count == 0 and s.free_calls == 0 and s.free_bytes == 0)

s = during(function()
  kept = { "a string " .. #kept }
  collectgarbage()
end)
assert(s.free_calls >= 1000 and s.free_calls < 1100 and s.free_bytes > 48000 and s.barrier_upvalue == 1)
assert(s.barrier_back >= 1)
assert(s.fullgc_calls == 1 and s.cycle_count == 1 and s.atomic_calls == 1 and s.major_collections == 1)
assert(s.propagate_calls > 50 and s.propagate_bytes > 5000 and s.sweep_string_steps > 100 and s.sweep_root_steps > 0)

s = during(function() collectgarbage("step") end)
assert(s.step_calls == 1 and s.fullgc_calls == 0)

local weak = setmetatable({}, { __mode = "v" })
s = during(function()
  for i = 1, 7 do weak[i] = {} end
  collectgarbage()
end)
assert(s.weak_slots_cleared == 7 and s.weak_tables >= 1 and s.jit_forced_exits >= 1)

for i = 1, 2000 do kept[i] = false end
s = during(function() for i = 1, 5 do kept[i] = {} end end)
assert(s.barrier_forward == 5)

s = during(function()
  setmetatable({}, { __gc = function() end })
  setmetatable({}, { __gc = function() error("no") end })
  setmetatable({}, { __gc = true })
  io.tmpfile()
  collectgarbage()
end)
assert(s.finalizer_queued == 4 and s.finalizer_calls == 4 and s.finalizer_scan_steps >= 4)
assert(s.finalizer_lfunc_calls == 2 and s.finalizer_ffunc_calls == 1 and s.finalizer_other_calls == 1)
assert(s.finalizer_error_calls == 2 and s.finalizer_cfunc_calls == 0)
assert(s.sweep_udata_preserve_udata == 1 and s.sweep_udata_preserve_mt_alive_skip == 1 and s.sweep_udata_preserved == 1)
assert(s.sweep_udata_preserve_callable_alive_skip == 1)

assert(gcstats(true).cycle_count == 1 and gcstats().cycle_count == 0, "a reset shows the counts before it")
for _, name in ipairs {
  "barrier_trace", "finalizer_cfunc_nup0_calls", "finalizer_cfunc_upvalue_calls", "finalizer_direct_cfunc_calls",
  "finalizer_direct_cfunc_nonzero_results", "finalizer_nonresurrecting_cfunc_frees", "sweep_udata_preserve_mt_dead",
  "finalizer_nonresurrecting_cfunc_fallbacks", "sweep_udata_preserve_callable_dead", "sweep_udata_preserve_callable_nongc",
} do
  assert(math.type(s[name]) == "integer", name)
end
print "ok"
