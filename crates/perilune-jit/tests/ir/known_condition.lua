-- The second test is decided by the first.
local function f(a, b)
  if a < b then return a < b and 1 or 2 end
  return 3
end
for _ = 1, 12 do f(1, 2) f(2, 1) end
return f
