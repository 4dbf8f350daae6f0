-- Arithmetic on numeric strings, straight from a match.
local N = 9800000
local xs, s = { "12", "7", "300", "45" }, 0
for i = 1, N do
  s = s + xs[i % 4 + 1] * 2
end
print(s)
