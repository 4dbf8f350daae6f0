-- A coroutine that yields from 100 calls deep.
local N = 1200000
local function descend(d)
  if d == 0 then
    for i = 1, 1000 do
      coroutine.yield(i)
    end
    return 0
  end
  return descend(d - 1) + 1
end
local s = 0
local gen = coroutine.wrap(function()
  while true do
    descend(100)
  end
end)
for _ = 1, N * 4 do
  s = s + gen()
end
print(s)
