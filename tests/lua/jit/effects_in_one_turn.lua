-- What one turn of a hot loop does must be seen by the rest of that turn.

local first, second = {__index = {value = 1}}, {__index = {value = 100}}
local function switch(object)
  setmetatable(object, first)
  local before, had = object.value, getmetatable(object)
  setmetatable(object, second)
  return before + object.value + (getmetatable(object) == had and 0.5 or 0)
end

local closed = 0
local closable = setmetatable({}, {__close = function() closed = closed + 1 end})
local function leave(i)
  local _ <close> = closable
  return i
end

local function capture(i) return function() return i end end

local function bump_between(i)
  local n = i
  local function bump() n = n + 1 end
  local before = n
  bump()
  return n - before
end

local objects, sum, returned, captured, bumps = {{}, {}, {}}, 0, 0, 0, 0
for i = 1, 1000 do
  sum = sum + switch(objects[i % 3 + 1])
  returned = returned + leave(i) - closed
  local one, other = capture(i), capture(-1)
  captured = captured + one() + other()
  bumps = bumps + bump_between(i)
end
print(sum, returned, closed, captured, bumps)
