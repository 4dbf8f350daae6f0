-- `pairs` over fields takes each entry from the runtime, with no call of `next`.
local function f(record)
  local sum = 0
  for _, n in pairs(record) do sum = sum + n end
  return sum
end
for _ = 1, 12 do f({ a = 1, b = 2 }) end
return f
