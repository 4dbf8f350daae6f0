-- `load`, `loadfile`, `dofile` and `string.dump`: readers, modes, environments and chunk names.
package.path = "../../support/?.lua"
local matrix = require "matrix"
local scratch <close> = require "scratch" ()
folder = scratch

function reader(...)
  local pieces, at = table.pack(...), 0
  return function() at = at + 1 return pieces[at] end
end

function run(chunk, ...)
  if not chunk then return chunk, ... end
  return pcall(chunk)
end

function dumped(source, strip) return string.dump(assert(load(source, "=dumped")), strip) end

-- A failing reader's error passes through the active message handler, so these run under `pcall`.
matrix.cases("readers", [[
run(load(reader("ret", "urn 1", "2")))
run(load(reader("", "return 1")))
run(load(reader("return 1", "", "2")))
run(load(reader("return ", 1, 2.5)))
run(load(reader()))
load(reader("return", true))
load(reader({}))
load(function() error("from the reader") end)
load(function() error({1}) end)
load(reader("x x"))
run(load(reader("error('x')")))
run(load(("return [==[a\r\nb]==], 0x1p4, '\\u{48}\\z  i' --[=[ ]=] .. 1"):gmatch(".")))
run(load(dumped("return 1, 2.5, 'text'"):gmatch(".")))
local calls = 0 load(function() calls = calls + 1 return calls < 50 and ") " or nil end) return calls
local calls, text = 0, "local s = [=[a]b]=] --[=[\r\n]=] x = 'b\\z  c' .. .5 y y z z z" return load(function() calls = calls + 1 return text:sub(calls, calls) end), calls
local calls = 0 return run(load(function() calls = calls + 1 return dumped("return 1") end)), calls
local calls = 0 return select(2, load(function() calls = calls + 1 return "return " end, "=s", "b")), calls
local calls = 0 return load(function() calls = calls + 1 return calls < 9 and "x = x " or error("late", 0) end)
local calls = 0 load(function() calls = calls + 1 return calls < 3 and "x = 1 " or nil end) return calls
local next_piece = reader("return 'a'", ", 'b'") return run(load(function() load("return 'inner'") collectgarbage() return next_piece() end))
load("\xEF\xBB\xBFreturn 1", "=s")
load("#!lua\nreturn 1", "=s")
load(12)
]], 5)

matrix.cases("environments", [[
run(load("return x", "=s", "t", {x = 1}))
run(load("return x", "=s", "t", nil))
run(load("return _ENV", "=s", "t", 7))
run(load("return _ENV == _G", "=s", "t"))
run(load("return len", "=s", "t", "text"))
local env = {} load("x = 1 local _ENV = {} y = 2", "=s", "t", env)() return env
local a, b = load("_ENV = nil"), load("return type(print)") a() return b()
load("return ...")(1, nil)
local x, y = 1, 2 return run(load(string.dump(function() return x, y end), "=s", "b", "first"))
local x, y = 1, 2 return run(load(string.dump(function() return x == y, y end)))
run(load(string.dump(function() return 1 end), "=s", "b", {}))
]], 5)

matrix.cases("dumps", [[
string.dump(print)
string.dump(string.gmatch("", ""))
dumped("local a <const>, b = 1, ... return function() return a, b, 1.5, 'text', nil, true end")
dumped("local a, b = 1, ... return function() return a, b end", true)
string.dump(load(dumped("return function() end"))) == dumped("return function() end")
string.dump(load(dumped("return function() end", true))) == dumped("return function() end", true)
local f = load("local n = 0 for i = 1, 500 do n = n + i end return n") local before = string.dump(f) f() return string.dump(f) == before
run(load(dumped("error('x')"), "=other"))
run(load(dumped("error('x')", true), "=other"))
run(load(dumped("local t return t.x", true)))
run(load(dumped("return missing.x", true)))
run(load(dumped("return ('x'):rep({})", true)))
run(load(dumped("return 1") .. "trailing bytes"))
load("\27Lua")
load("\27Lua", "@file.luac")
load("\27Lub", "=name")
load("\27LuaS", "name")
]], 5)

local modes = matrix.list(nil, "t", "b", "bt", "tb", "", "x", "B", "text", "t\0b", "b\0t", 1)
matrix.sweep("run(load(a, '=s', b))", matrix.product({"return 1", "", dumped("return 2")}, modes), {calls = 5})

local names = {"", "=", "@", "a\nb", "\n", "a\rb", "=a\nb", "@a\nb", "a\0b", "=a\0b", "caf\xE9", "%s%d", 12}
for _, length in ipairs {44, 45, 46, 58, 59, 60, 61, 200} do
  for _, prefix in ipairs {"", "=", "@"} do names[#names + 1] = prefix .. ("0123456789"):rep(20):sub(1, length) end
end
matrix.sweep("select(2, load('x x', a)), debug.getinfo(load('', a), 'S'), run(load('error\"e\"', a))", matrix.product(names),
  {title = "chunk names", calls = 5})
matrix.sweep("run(load('error(\"e\") --' .. a))", matrix.product(names), {title = "source as the name", calls = 5})

matrix.cases("files", [[
run(loadfile(folder:write("f.lua", "return 1, ...")))
dofile(folder:write("f.lua", "return 1, nil, select('#', ...)"), "ignored")
dofile(folder:write("f.lua", "\nerror('x')"))
dofile(folder:write("f.lua", "x x"))
loadfile(folder:write("f.lua", "x x"))
run(loadfile(folder:write("f.lua", "return x"), "t", {x = 1}))
run(loadfile(folder:write("f.lua", "return x"), "t", nil))
loadfile(folder:write("f.lua", "return 1"), "b")
loadfile(folder:write("f.lua", dumped "return 1"), "t")
run(loadfile(folder:write("f.lua", dumped "return 1") .. "\0ignored"))
debug.getinfo(loadfile(folder:write("f.lua", "")), "S").source
loadfile(folder:path "missing")
dofile(folder:path "missing")
loadfile("")
loadfile(folder.root)
dofile(folder.root)
loadfile({})
dofile({})
run(loadfile())
debug.getinfo(loadfile(nil), "S").source, dofile()
local co = coroutine.wrap(dofile) return co(folder:write("f.lua", "return coroutine.yield(1), 3")), co(2)
]], 2)
