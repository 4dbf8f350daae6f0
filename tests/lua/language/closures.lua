-- Which closures share a variable, and when a variable is made anew.

local function results(functions)
  local list = {}
  for i, f in ipairs(functions) do list[i] = f() .. "," .. f() end
  return table.concat(list, " ")
end

local fs = {}
for i = 1, 3 do fs[i] = function() i = i + 10 return i end end
print("numeric for", results(fs))

for i, v in ipairs {"a", "b", "c"} do fs[i] = function() v = v .. i return v end end
print("generic for", results(fs))

local n = 0
while n < 3 do
  n = n + 1
  local own = n
  fs[n] = function() own, n = own + 1, n + 1 return own .. "/" .. n end
end
print("while", results(fs))

n = 0
repeat
  local own = n + 1
  n, fs[own] = own, function() own = own * 2 return own end
until (function() return own == 3 end)()
print("repeat", results(fs))

n = 0
do
  ::again::
  local own = n
  n = n + 1
  fs[n] = function() own = own + 1 return own end
  if n < 3 then goto again end
end
print("goto", results(fs))

for i = 1, 3 do
  while true do
    local own = i * 100
    fs[i] = function() own = own + 1 return own end
    break
  end
  local _ = "reuses the register"
end
print("break", results(fs))

local function tail_caller(value)
  local function get() return value end
  return (function(_, f) return f end)("overwrites the frame", get)
end
print("tail call", tail_caller("kept")())

local function deep(depth, f) return depth == 0 and f() or deep(depth - 1, f) + 0 end
local open = 1
print("the stack moves", deep(500, function() open = open + 1 return open end), open)

local function make() return function() end end
print("identity", make() == make())

local function recursive() return recursive end
local original = recursive
recursive = "replaced"
print("a local function's own name", original())
