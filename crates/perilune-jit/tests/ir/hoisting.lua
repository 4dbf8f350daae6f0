-- The field, the array and its size are loaded in the peeled turn, and never in the loop.
local function total(bag, count)
  local sum = 0
  for i = 1, count do sum = sum + bag.items[i] end
  return sum
end
for _ = 1, 20 do total({ items = { 1, 2, 3 } }, 3) end
return total
