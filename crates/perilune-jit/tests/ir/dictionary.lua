-- A dictionary's field is read from its node, and the runtime stores into one that is not a constant.
local function f(counts) counts.key1 = counts.key1 + 1 end
for _ = 1, 12 do
  local counts = {}
  for i = 1, 100 do counts["key" .. i] = 0 end
  f(counts)
end
return f
