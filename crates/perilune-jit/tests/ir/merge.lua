-- A register that differs between two paths gets a phi, and its tag does not.
local function f(flag, a, b)
  local c
  if flag then c = a + 1 else c = b + 2 end
  return c * 3
end
for _ = 1, 12 do f(true, 1, 2) f(false, 1, 2) end
return f
