-- A store to `x` of any table forgets the loaded `x`, and leaves `y`.
local function f(p, q)
  local before = p.x + p.y
  q.x = 0
  return before + p.x + p.y
end
for _ = 1, 12 do f({ x = 1, y = 2 }, { x = 1, y = 2 }) end
return f
