-- `step` is assigned only on a path that exits, so the loop has no phi for it.
local function f(n, step)
  while n > 0 do
    if n > 1000 then step = 2 end
    n = n - step
  end
  return n
end
for _ = 1, 12 do f(5, 1) end
return f
