-- `debug.getinfo` by option, level and the way a function was reached.
package.path = "../../support/?.lua"
local matrix = require "matrix"

function name_of_caller()
  local info = debug.getinfo(2, "nt")
  seen = info.namewhat .. " " .. tostring(info.name) .. (info.istailcall and " (tail call)" or "")
end

function probe() name_of_caller() end

function with(event) return setmetatable({}, {[event] = probe}) end

matrix.heading("names from call sites")
for site in ([[
probe()
_ENV.probe()
_G.probe()
local f = probe f()
local f = probe; (function() f() end)()
local t = {f = probe} t.f()
local t = {f = probe} t:f()
local t, k = {f = probe}, "f" t[k]()
local t = {probe} t[1]()
local t = {[256] = probe} t[256]()
local t = {[1.5] = probe} t[1.5]()
;(nil or probe)()
;(missing or probe)()
;(function() return probe end)()()
;(function() return probe() end)()
pcall(probe)
coroutine.wrap(probe)()
string.gsub("x", "x", probe)
for _ in probe do end
local f = with "__call" f()
local _ = with "__index".x
local _ = with "__index"[1]
pcall(function() with "__index":m() end)
with "__newindex".x = 1
do local _ENV = with "__index" local _ = x end
local _ = with "__add" + 1
local _ = with "__sub" - 1
local _ = 2.5 * with "__mul"
local _ = with "__idiv" // {}
local _ = with "__shl" << 1
local _ = 1 >> with "__shr"
local _ = -with "__unm"
local _ = ~with "__bnot"
local _ = #with "__len"
local _ = with "__concat" .. ""
local _ = with "__eq" ~= {}
local _ = with "__lt" > 1
local _ = with "__le" >= {}
local _ = with "__lt" <= 1
do local _ <close> = with "__close" end
;(function() local _ <close> = with "__close" return end)()
pcall(function() local _ <close> = with "__close" error() end)
xpcall(error, probe)
xpcall(function() return nil + 1 end, probe)
xpcall(function() missing() end, probe)
debug.sethook(probe, "r") debug.sethook()
]]):gmatch("[^\n]+") do
  matrix.case(site .. " return seen")
end
matrix.case([[with "__gc" collectgarbage() return seen]], 1)

subject = load([[
local up = 1
return function(a, b, ...)
  local c = a

  if b then
    return up
  end
end]], "@subject.lua")()

matrix.cases("functions", [[
debug.getinfo(subject)
debug.getinfo(subject, "L")
debug.getinfo(subject, "f").func == subject, debug.getinfo(subject, "")
debug.getinfo(load("local x\n\nreturn"), "SLu")
debug.getinfo(function() end, "Lu")
debug.getinfo(load(string.dump(subject, true)), "SLlu")
debug.getinfo(print)
debug.getinfo(print, "L")
debug.getinfo(string.gmatch("", ""), "u"), debug.getinfo(coroutine.wrap(print), "u"), debug.getinfo(math.random, "u"), debug.getinfo(io.stdin:lines("n"), "u")
debug.getinfo(coroutine.create(print), subject, "l")
debug.getinfo(subject, "l\0X"), debug.getinfo(subject, "ll")
debug.getinfo(subject, "X")
debug.getinfo(subject, ">l")
debug.getinfo(subject, {})
debug.getinfo()
debug.getinfo({})
debug.getinfo(1.5)
debug.getinfo(-1)
debug.getinfo(1000), debug.getinfo("1", "l")
debug.getinfo(0, "nSl")
debug.getinfo(1, "Slrtu")
]], 20)

-- One entry for each frame of `thread`, from the top.
function frames(thread)
  local list = {}
  for level = 0, math.huge do
    local info = debug.getinfo(thread, level, "Slnt")
    if not info then return table.concat(list, " < ") end
    list[level + 1] = ("%s %s:%d %s %s%s"):format(info.what, info.short_src, info.currentline, info.namewhat, info.name,
      info.istailcall and " tail" or "")
  end
end

function after_resume(body)
  local thread = coroutine.create(body)
  coroutine.resume(thread)
  return frames(thread)
end

matrix.cases("levels", [[
frames(coroutine.create(print))
after_resume(function() end)
after_resume(coroutine.yield)
after_resume(function() error("x") end)
after_resume(function() local x = nil + 1 end)
local function inner()
    coroutine.yield()
  end
  local function middle() return inner() end
  return after_resume(function()
    pcall(middle)
  end)
after_resume(function() return coroutine.yield() end)
after_resume(function() return setmetatable({}, {__index = function() coroutine.yield() end}).x end)
after_resume(function() for _ in function() xpcall(coroutine.yield, print) end do end end)
after_resume(function() table.sort({1, 2}, function() error() end) end)
coroutine.wrap(function() local outer = coroutine.running() return coroutine.wrap(frames)(outer):match("^[^<]*") end)()
]], 50)
