-- Arrays indexed by whole floats, from n / 2 and 2 ^ k, as 5.1 code does.
local N = 470
local t, s = {}, 0
for i = 1, 65536 do
  t[i] = i % 11
end
for _ = 1, N do
  for i = 2, 131072, 2 do
    s = s + t[i / 2]
  end
end
print(s)
