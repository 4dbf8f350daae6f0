local probe = ...

local cycle, thread = { 1, 2.5, "\0\255" }, coroutine.create(print)
cycle.own = cycle
local values = table.pack(nil, true, 1, 1.0, "text", cycle, print, probe.echo, thread, io.stdout, probe.new "own")
local echoed = table.pack(probe.echo(table.unpack(values, 1, values.n)))
for index = 1, values.n do
  assert(rawequal(echoed[index], values[index]) and math.type(echoed[index] or 0) == math.type(values[index] or 0))
end

local made = probe.run "local t = setmetatable({}, { __index = { inherited = 1 } }) t.own = t return t"
assert(made.own == made and made.inherited == 1)
assert(coroutine.wrap(probe.apply)(probe.apply, math.max, 3, 5) == 5)

local handle = probe.new "first"
handle.label = handle.label .. "!"
assert(handle.label == "first!" and getmetatable(handle) == false and tostring(handle):find "^Handle: ")

local function complaint(...) return select(2, pcall(...)) end
assert(complaint(function() probe.fail() end) == "module:20: refused")
assert(complaint(probe.apply, error, cycle) == cycle)
assert(complaint(probe.change, {}):find "frozen table" and complaint(probe.panic):find "panicked")
local deep = {}
for _ = 1, 200 do deep = { deep } end
assert(complaint(probe.echo, deep):find "nested too deeply")

for _ = 1, 20 do probe.new "dropped" end
collectgarbage()
assert(probe.alive() <= 4 and handle.label == "first!" and values[values.n].label == "own")
