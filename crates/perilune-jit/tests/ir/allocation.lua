-- A table that escapes is allocated once, with its fields, and needs no barrier.
local function f(a)
  local t = { first = a }
  t.second = 2
  return t
end
for _ = 1, 12 do f(1) end
return f
