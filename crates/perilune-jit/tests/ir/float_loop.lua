-- A loop over floats keeps its variable in a float register.
local function f()
  local sum = 0.0
  for x = 0.0, 1.0, 0.25 do sum = sum + x end
  return sum
end
for _ = 1, 12 do f() end
return f
