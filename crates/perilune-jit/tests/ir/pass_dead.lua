-- The unused product goes, with the loads of its operands' payloads. Their guards stay.
local function f(a, b)
  local _ = a * b
end
for _ = 1, 12 do f(2, 3) end
return f
