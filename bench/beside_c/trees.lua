-- oracle: luajit2
-- Short-lived binary trees beside one that stays. The size suits C, and is too slow to record with 5.4.8.
local function make(d)
  if d == 0 then return { l = false, r = false } end
  return { l = make(d - 1), r = make(d - 1) }
end
local function count(t)
  if t.l then return 1 + count(t.l) + count(t.r) end
  return 1
end
local n, s = tonumber(arg[1] or 16), 0
local keep = make(n)
for d = 4, n, 4 do
  for _ = 1, math.floor(2 ^ (n - d + 4)) do
    s = s + count(make(d))
  end
end
print(s + count(keep))
