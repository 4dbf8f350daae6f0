-- oracle: luajit2
-- flags: --luajit
name = "global"
local function maker() return function() return name end end
local before = maker()
print(getfenv(maker) == _G, setfenv(maker, { name = "own" }) == maker, before(), maker()(), name)

local function plain() return 1 end
local marker = {}
print(getfenv(setfenv(plain, marker)) == marker, getfenv(print) == _G, getfenv(0) == _G, getfenv() == _G)

local function switch_caller(environment) setfenv(2, environment) end
local function hot()
  local total, environments = 0, { { step = 1 }, { step = 100 } }
  for i = 1, 1000 do
    if i % 400 == 1 then switch_caller(environments[i % 3 % 2 + 1]) end
    total = total + step
  end
  return total
end
print(hot())

local function read() return name end
local seen = {}
for i = 1, 1000 do
  if i == 700 then setfenv(read, { name = "late" }) end
  seen[read()] = i
end
print(seen.global, seen.late)

print(load("return name", "", "t", { name = "given" })(), load("return name", "", "t", nil)())
local thread = coroutine.create(function() return getfenv(0).name, loadstring("return name")(), name end)
print(debug.setfenv(thread, { name = "thread" }) == thread, coroutine.resume(thread))
print(debug.getfenv(thread).name, debug.getfenv(1), debug.getfenv(debug.setfenv(newproxy(), marker)) == marker)

local first, second = "first", "second"
local function closure() return name, first, second end
print(debug.getinfo(closure, "u").nups, debug.getupvalue(closure, 1))
print(debug.setupvalue(closure, 2, "changed"), debug.getupvalue(closure, 3), closure())
print(loadstring(string.dump(closure))())

for _, call in ipairs {
  function() setfenv(print, {}) end, function() setfenv(1) end, function() getfenv(50) end, function() getfenv(-1) end,
  function() module("name.inner") end,
} do
  print(pcall(call))
end

package.preload["outer.inner"] = function(...)
  print(select("#", ...))
  module(..., package.seeall)
  function greet() return _NAME .. " " .. _PACKAGE .. " " .. type(_M) end
end
print(select("#", require "outer.inner"), outer.inner.greet(), greet, package.loaded["outer.inner"] == outer.inner)
package.loaders = { function() return function(module) return "found " .. module end end }
print(require "anything", package.loaded.bit == bit, package.loaded.jit == jit, type(package.preload.ffi))
