-- `debug.getinfo` by option, level and the way a function was reached.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

function name_of_caller()
  local info = debug.getinfo(2, "n")
  seen = info.namewhat .. " " .. tostring(info.name)
end

function probe() name_of_caller() end

function with(event)
  local object = newproxy(true)
  getmetatable(object)[event] = probe
  return object
end

matrix.heading("names from call sites")
for site in ([[
probe()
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
local _ = with "__add" + 1
local _ = with "__sub" - 1
local _ = 2.5 * with "__mul"
local _ = -with "__unm"
local _ = #with "__len"
local _ = with "__concat" .. ""
local _ = with "__eq" ~= with "__eq"
local _ = with "__lt" > with "__lt"
local _ = with "__le" >= with "__le"
local _ = with "__lt" <= with "__lt"
xpcall(error, probe)
xpcall(function() return nil + 1 end, probe)
xpcall(function() missing() end, probe)
debug.sethook(probe, "r") debug.sethook()
]]):gmatch("[^\n]+") do
  matrix.case("seen = nil" .. (site:find("^;") and "" or " ") .. site .. " return seen")
end
matrix.case([[getmetatable(newproxy(true)).__gc = probe collectgarbage() return seen]], 1)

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
debug.getinfo(rawequal)
debug.getinfo(print, "L")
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
    local info = debug.getinfo(thread, level, "Sln")
    if not info then return table.concat(list, " < ") end
    list[level + 1] = ("%s %s:%d %s %s"):format(info.what, info.short_src, info.currentline, info.namewhat, info.name)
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
coroutine.wrap(function() local outer = coroutine.running() return coroutine.wrap(frames)(outer):match("^[^<]*") end)()
]], 50)
