-- A result that is masked to 32 bits needs none of its operands masked.
local function f(a, b)
  local sum = ((a * b) & 0xffffffff) * 3 - ((a + b) & 0xffffffff)
  return sum & 0xffffffff
end
for i = 1, 12 do f(i, i) end
return f
