-- Turns that do not depend on one another run several at a time.
local function f(to, from, n)
  for i = 1, n do to[i] = from[i] * 0.5 + to[i] end
end
local to, from = {}, {}
for i = 1, 64 do to[i], from[i] = i + 0.5, i + 0.25 end
for _ = 1, 12 do f(to, from, 64) end
return f
