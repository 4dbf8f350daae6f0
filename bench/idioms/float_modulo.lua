-- A string hash and a random generator with % 2^32 on floats, as code for 5.1 has them.
local N = 80
local text, h, seed = ("The quick brown fox jumps over the lazy dog. "):rep(2000), 0, 1
for _ = 1, N do
  for i = 1, #text do
    h = (h * 65599 + text:byte(i)) % 2 ^ 32
    seed = (seed * 1664525 + 1013904223) % 2 ^ 32
  end
end
print(string.format("%.0f %.0f", h, seed))
