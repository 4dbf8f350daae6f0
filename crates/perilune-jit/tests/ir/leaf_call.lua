-- A leaf needs no frame, and what was loaded before it is still known.
local function f(p, s)
  local before = p.x
  string.upper(s)
  return before + p.x
end
for _ = 1, 12 do f({ x = 1 }, "moon") end
return f
