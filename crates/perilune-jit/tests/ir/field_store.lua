-- A stored value is not loaded again, and a number needs no barrier.
local function f(p, n)
  p.x = n + 1
  return p.x
end
for _ = 1, 12 do f({ x = 1 }, 2) end
return f
