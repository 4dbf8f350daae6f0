-- A table is allocated only on the path that returns it.
local function f(flag, n)
  local t = { n = n }
  if flag then return t end
  return t.n
end
for _ = 1, 12 do f(true, 1) f(false, 1) end
return f
