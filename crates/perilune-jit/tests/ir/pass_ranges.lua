-- The bounds of a counted loop are checked once, before it.
local function f(list, n)
  local sum = 0
  for i = 1, n do sum = sum + list[i] end
  return sum
end
local list = {}
for i = 1, 64 do list[i] = i end
for _ = 1, 12 do f(list, 64) end
return f
