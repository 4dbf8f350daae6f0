-- Environments, modules, coroutines, files and the collector.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

matrix.name(_G, "_G")
matrix.cases("environments", [[
getfenv(), getfenv(0), getfenv(1), getfenv(print)
getfenv(-1)
getfenv(100)
getfenv("x")
setfenv(print, {})
setfenv(1)
setfenv({}, {})
local function f() return getfenv(1) end return setfenv(f, {getfenv = getfenv})() == _G
local function f() return (getfenv(1)) end return setfenv(f, {getfenv = getfenv})() == _G
debug.getfenv(1), debug.getfenv(print), debug.getfenv(newproxy()), debug.getfenv(coroutine.create(print))
debug.setfenv(1, {})
local t = {} return coroutine.wrap(function() setfenv(0, t)
  return coroutine.wrap(function() return getfenv(0) == t, getfenv(load "") == t end)() end)()
]], 20)

matrix.cases("loading", [[
load "\239\187\191return 1"(), load "#!/bin/sh\nreturn debug.getinfo(1, 'l').currentline"(), load "#"()
load "\27Lua"
load "\27LJ\9"
load "\27"
load("return 1", "n", "b")
load(string.dump(function() end), "n", "t")
load("return 1", "n", "x")
load(function() return {} end)
load(function() error("in reader", 0) end)
load("x x", "")
load("x x", ("n"):rep(44)), select(2, load("x x", ("n"):rep(46))), select(2, load("x x", ("n"):rep(49)))
select(2, load("x x", "a\tb")), select(2, load("x x", "=" .. ("n"):rep(70))), select(2, load("x x", "@" .. ("n"):rep(70)))
debug.getinfo(load("", ("n"):rep(46))).short_src, debug.getinfo(load("", "a\tb")).short_src
loadfile "absent.lua"
dofile "absent.lua"
loadfile "."
string.dump(function() end):byte()
]], 3)

local path, cpath = package.path, package.cpath
package.path, package.cpath = "./?.absent", "./?.absent_so"
matrix.cases("modules", [[
require "no.such"
require()
package.preload.ring = function() return require "ring" end package.loaded.ring = nil return require "ring"
package.preload.bad = function() error("first", 0) end package.loaded.bad = nil
  return select(2, pcall(require, "bad")), type(package.loaded.bad), select(2, pcall(require, "bad"))
package.preload.quiet = function() end package.loaded.quiet = nil return require "quiet", package.loaded.quiet
package.preload.no = function() return false end package.loaded.no = nil return require "no", package.loaded.no
package.preload.count = function(...) return select("#", ...) end package.loaded.count = nil return require "count"
local old = package.preload package.preload = {swapped = function() return "found" end} package.loaded.swapped = nil
  local found = require "swapped" package.preload = old return found
local old = package.preload package.preload = 1 local _, message = pcall(require, "x") package.preload = old return message
local old = package.loaders package.loaders = 1 local _, message = pcall(require, "x") package.loaders = old return message
package.loaders[1]("absent"), package.loaders[2]("absent"), package.loaders[3]("absent"), package.loaders[4]("absent")
package.searchpath("a.b", "?.x;;?/y"), select(2, package.searchpath("a.b", "")), select(2, package.searchpath("a.b", "?", ".", "-"))
package.loaded["m.n"] = nil return (function(...) module("m.n") return _M._NAME, _PACKAGE, ... end)()
select("#", (function() return 0, module("results") end)())
]], 3)
package.path, package.cpath = path, cpath

matrix.cases("coroutines", [[
coroutine.running(), coroutine.isyieldable(), coroutine.wrap(coroutine.isyieldable)()
coroutine.yield()
coroutine.wrap(function() return coroutine.resume(coroutine.running()) end)()
coroutine.wrap(function() local outer = coroutine.running() return coroutine.wrap(coroutine.resume)(outer) end)()
local f = coroutine.wrap(type) f(1) f()
local f f = coroutine.wrap(function() f() end) f()
coroutine.wrap(function() error("x") end)()
local f = coroutine.wrap(function() error("x") end) return f()
coroutine.wrap(function() error(1, 0) end)()
coroutine.resume(coroutine.create(function() table.sort({1, 2}, coroutine.yield) end))
coroutine.resume(coroutine.create(function() ("x"):gsub("x", coroutine.yield) end))
coroutine.resume(coroutine.create(function() table.foreach({1}, coroutine.yield) end))
coroutine.resume(coroutine.create(function() table.foreachi({1}, coroutine.yield) end))
coroutine.resume(coroutine.create(function() pcall(coroutine.yield, 1) end))
]], 20)

matrix.cases("errors", [[
local function f() return error("x") end f()
local function f() return error("x", 2) end f()
local function f() return assert(false, "x") end f()
assert(false, 12)
assert(nil, nil)
assert(false, "a\0b")
error()
error(12)
error("x", -1)
xpcall(error, error)
xpcall(error, function() error("again") end)
xpcall(print)
local function f() return 1 + f() end return (select(2, pcall(f)):gsub("^.*: ", ""))
]], 3)

matrix.cases("collector", [[
collectgarbage(), collectgarbage("stop"), collectgarbage("isrunning"), collectgarbage("restart"), collectgarbage("isrunning")
collectgarbage("setpause", 150), collectgarbage("setpause", 200), collectgarbage("setstepmul", 333), collectgarbage("setstepmul", 200)
collectgarbage("unknown")
collectgarbage("count", "x")
for _, size in ipairs {0, 1, 100000} do for steps = 1, math.huge do
  if collectgarbage("step", size) then break end assert(steps < 20000) end end
local inside getmetatable(newproxy(true)).__gc = function() inside = collectgarbage("count") end collectgarbage()
  return type(inside)
]], 0)

NAME = os.tmpname() io.open(NAME, "w"):close()
matrix.hide(NAME, "NAME")
function holding(text)
  if require("show").is_windows then collectgarbage() end -- A dropped handle would write when it went.
  local file = assert(io.open(NAME, "w+"))
  file:write(text)
  file:seek("set")
  return file
end

matrix.sweep("local file, message = io.open(NAME, a) return io.type(file), message, file and file:close()",
  matrix.product(matrix.words "r w a r+ rb rb+ r+b wt rw x + b"), {calls = 0})
matrix.sweep("local file = holding(a) local t = {file:read(b, b)} file:close() return t", matrix.product(
  {"", "one\ntwo", "12 0x1F", "1e", "-.5x", "nan inf", "\n"},
  {"*l", "*L", "*n", "*a", "l", "n", "a", "*", "x", "*x", "**l", 0, 2, 1.5, "2", true}), {calls = 0})
matrix.cases("files", [[
holding "":write("a", 1), io.write(), io.stdout:flush(), io.flush()
holding "":write({})
holding "abc":seek("end"), holding "abc":seek("set", 1.5), holding "abc":seek("set", -1)
holding "abc":seek("nowhere")
holding "abc":seek("set", {})
holding "":setvbuf("no"), pcall(io.stdout.setvbuf, io.stdout, "x")
local file = holding "" file:close() return tostring(file), io.type(file), pcall(file.read, file)
local file = holding "" file:close() file:close()
io.stdout:close()
io.stdout.write()
io.stdout.read({})
io.open("absent/file")
io.lines("absent/file")
io.input("absent/file")
io.output({})
holding "a\nb":close() return select("#", io.lines(NAME)), io.lines(NAME, "*L")()
holding "":close() local lines = io.lines(NAME) lines() return lines()
io.open(NAME):write("x") -- skip on musl: LuaJIT shows an earlier errno
io.open(NAME, "w"):read() -- skip on windows, musl: LuaJIT shows an earlier errno
for _ in io.open(NAME, "w"):lines() do end -- skip on windows, musl: LuaJIT shows an earlier errno
io.popen("exit 3"):close(), os.execute("exit 3"), os.execute()
io.popen("true", "x")
os.remove("absent/file")
os.rename("absent/file", "absent/other")
]], 0)
os.remove(NAME)

matrix.cases("time", [[
os.time {year = 2000, month = 14, day = 1.5, hour = "1"}
os.time {year = 2000, month = 1}
os.time {year = 2000, month = 1, day = "x"}
os.time {year = 2000, month = 1, day = 1, hour = {}}
local t = {year = 2000, month = 14, day = 1} os.time(t) return t
os.time(1)
os.date("!%Y-%m-%d %H:%M:%S %j %%", 1.5), os.date("!*t", 0), os.date("", 0)
os.date("!%Q %E %", 0), os.date("!%-d %5Y %s", 86400) -- skip on windows, musl: LuaJIT returns its last argument
os.date("*t", 1e18), os.date("!*tail", 0)
os.difftime(5), os.difftime(5.5, 2)
]], 0)
