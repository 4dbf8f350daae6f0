-- clamp and lerp called with both integers and floats.
local N = 2900000
local function clamp(x, lo, hi) return math.max(lo, math.min(hi, x)) end
local function lerp(a, b, t) return a + (b - a) * t end
local xs, s = { 0, 0.5, 3, 2.25, 10, -1, 7.5, 1 }, 0
for i = 1, N do
  local x = xs[i % 8 + 1]
  s = s + lerp(clamp(x, 0, 5), x * 2, clamp(x, 0, 1)) + math.abs(x)
end
print(string.format("%.2f", s))
