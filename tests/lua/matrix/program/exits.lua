-- How the program ends: statuses, uncaught errors, flushing, and what closing the state runs.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local folder <close> = require "scratch" ()

local function report_all(title, programs)
  matrix.heading(title)
  for program in programs:gmatch("[^\n]+") do
    matrix.print(program, folder:run {"-e", "function on(event, f) return setmetatable({}, {[event] = f}) end", "-e", program})
  end
end

report_all("os.exit", [[
os.exit()
os.exit(true)
os.exit(false)
os.exit(3)
os.exit(256 + 7)
os.exit(-1)
os.exit("4")
os.exit(1.5)
io.write("buffered") pcall(os.exit, 2)
local c <close> = on("__close", function() print "close" end) g = on("__gc", function() print "gc" end) os.exit(0)
local c <close> = on("__close", function(_, e) print("close", e) end) g = on("__gc", function() print "gc" end) os.exit(5, true)
local c <close> = on("__close", function() print "main" end) coroutine.wrap(function() local d <close> = on("__close", print) os.exit(6, true) end)()
local c <close> = on("__close", function(_, e) print(e) end) local d <close> = on("__close", function() error("x", 0) end) os.exit(true, true)
g = on("__gc", function() print "gc" os.exit(7) end)
]])

report_all("uncaught errors", [[
error("text")
error("text", 0)
error()
error(12)
error(1.5)
error(true)
error({})
error("a\0b")
error(on("__tostring", function() return "shown" end))
error(on("__tostring", function() return 1 end))
error(setmetatable({}, {__name = "Named"}))
local t t.x = 1
assert(false)
coroutine.wrap(function() error("inner") end)()
coroutine.yield()
debug = nil error("no debug library")
local c <close> = on("__close", function(_, e) print(e) end) g = on("__gc", function() print "gc" end) error("x")
local c <close> = on("__close", function() error("second") end) error("first")
debug.sethook(function() error("in hook") end, "c") pcall(print)
print(debug.traceback("message"), debug.getinfo(2, "S").what, debug.getinfo(3))
print(load(function() error("in reader") end))
]])

report_all("closing the state", [[
for i = 1, 3 do _G[i] = on("__gc", function() print(i) end) end
g = on("__gc", function() print "outer" h = on("__gc", function() print "too late" end) end)
g = on("__gc", function(o) print "once" setmetatable(o, getmetatable(o)) end)
warn("@on") g = on("__gc", function() print "still runs" end) h = on("__gc", function() error("x") end)
g = on("__gc", function() print(collectgarbage("count")) end)
co = coroutine.wrap(function() local c <close> = on("__close", print) coroutine.yield() end) co()
]])

matrix.heading("buffers")
for _, ending in ipairs {"", "os.exit(0)", "error()"} do
  folder:run {"-e", "f = io.open('left', 'w') f:write('unflushed') " .. ending}
  matrix.print("file left open, then " .. matrix.show(ending), folder:read("left"))
end
for _, program in ipairs {
  "io.write('a') io.stderr:write('b') print('c') io.stderr:write('d')",
  "io.write('a') os.execute('printf b') io.flush() os.execute('printf c')",
  "io.stdout:setvbuf('no') io.write('a') io.stderr:write('b')",
  "io.stdout:setvbuf('line') io.write('a\\nb') io.stderr:write('c')",
} do
  folder:report {"-e", program, merge = true}
end

-- The child's shell interrupts its parent, which is the child interpreter.
matrix.heading("interrupts")
if require("show").is_windows then return end -- No shell there can send a signal.
for _, loop in ipairs {"while true do end", "local n = 0 for i = 1, math.huge do n = n + i end"} do
  local status, output = folder:run {"-e", ([[
    local ok, message = pcall(function() p = io.popen("sleep 0.05; kill -INT $PPID") %s end)
    print(ok, message:match("interrupted!$"))]]):format(loop)}
  matrix.print(loop, status, output)
end
