-- `ipairs` walks the array in place, and asks the runtime only at its end.
local function f(list)
  local sum = 0
  for _, n in ipairs(list) do sum = sum + n end
  return sum
end
for _ = 1, 12 do f({ 1, 2, 3 }) end
return f
