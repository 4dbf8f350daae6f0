-- math.random in its three forms.
local N = 6100000
local n = 0
for _ = 1, N do
  if math.random() < 2 and math.random(6) <= 6 and math.random(10, 20) >= 10 then n = n + 1 end
end
print(n)
