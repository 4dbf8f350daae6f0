-- A branch that has never run is an exit.
local function f(n)
  if n < 0 then return -n end
  return n
end
for _ = 1, 12 do f(1) end
return f
