-- Globals are fields of whichever `_ENV` is in scope.

local print, pcall = print, pcall

x = "global"
do
  local _ENV = {x = "inner"}
  y = "set inside"
  print(x, y, _G)
end
print(x, y)

local function read(_ENV) return x end
print(read {x = 1}, read {}, read(_G), pcall(read))

local function make()
  local _ENV = {x = "first"}
  return function() return x end, function(env) _ENV = env end
end
local get, replace = make()
print(get())
replace {x = "second"}
print(get())

local globals = _G
_G = nil
print(x, _ENV == globals, load("return x")())
_G = globals

setmetatable(_G, {
  __index = function(_, name) error("undeclared " .. name, 2) end,
  __newindex = function(t, name, value) rawset(t, name, value .. " through __newindex") end,
})
print(pcall(function() return undeclared end))
z = "new"
print(z)
z = "existing"
print(z)
z = nil
z = "again"
print(z)
