-- xpcall with debug.traceback, ten calls deep.
local N = 15000
local function deep(d)
  if d == 0 then error("boom") end
  return (deep(d - 1))
end
local n = 0
for _ = 1, N / 2 do
  local _, e = xpcall(deep, debug.traceback, 10)
  if e:find("boom", 1, true) then n = n + 1 end
end
print(n)
