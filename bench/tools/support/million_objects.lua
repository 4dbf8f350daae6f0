-- A million objects, for the cost of a heap snapshot: million_objects.lua FILE [mixed|tables|strings|list|closures]
-- It prints the time of writing one, and the process's peak memory before and after.

local file, shape = assert(arg[1], "name the file to write"), arg[2] or "mixed"
local COUNT = 1000000

local Session = {}
Session.__index = Session

local makers = {
  tables = function() return {} end,
  strings = function(id) return "s" .. id end,
  list = function(id, previous) return { id = id, next = previous }, true end,
  -- A closure and its upvalue are two objects, and a session with its name and its callback is four.
  closures = function(id) return id % 2 == 0 and function() return id end end,
  mixed = function(id)
    return id % 4 == 0 and setmetatable({ name = "user" .. id, on_close = function() return id end }, Session)
  end,
}

local leaked, make = {}, assert(makers[shape], "no such shape")
for id = 1, COUNT do
  local object, replaces = make(id, leaked[1])
  leaked[replaces and 1 or #leaked + 1] = object or nil
end
collectgarbage()

local function megabytes(field)
  local status <close> = assert(io.open("/proc/self/status"))
  return status:read("a"):match(field .. ":%s*(%d+)") / 1024
end

local function now()
  local uptime <close> = assert(io.open("/proc/uptime"))
  return uptime:read("n")
end

local heap, resident, started, clock = collectgarbage("count") / 1024, megabytes("VmRSS"), now(), os.clock()
assert(require("perilune.memory").snapshot(file))
local peak = megabytes("VmHWM")
print(("%s: %.2f s (%.2f s of CPU); heap %.0f MB; resident %.0f MB, then at most %.0f MB: %.2f heaps more"):format(
  shape, now() - started, os.clock() - clock, heap, resident, peak, (peak - resident) / heap))
