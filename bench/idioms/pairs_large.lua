-- pairs over a large dictionary.
local N = 90
local t, s = {}, 0
for i = 1, 50000 do
  t["k" .. i] = i % 10
end
for _ = 1, N do
  for _, v in pairs(t) do
    s = s + v
  end
end
print(s)
