-- Lookups in a table with sparse integer keys (packed coordinates).
local N = 38
local t, s = {}, 0
for y = 1, 200 do
  for x = 1, 200 do
    t[y * 65536 + x] = x + y
  end
end
for r = 1, N do
  for y = 1, 200 do
    for x = 1, 200 do
      s = s + (t[y * 65536 + x + r % 3] or 1)
    end
  end
end
print(s)
