-- The results of an inlined call are padded and cut with no code.
local function two(n) return n, n + 1 end
local function f(n)
  local a, b, c = two(n)
  return c or a + b
end
for _ = 1, 12 do f(1) end
return f
