-- pcall and xpcall that succeed, in a loop.
local N = 5700000
local function f(a, b) return a + b end
local s = 0
for i = 1, N do
  local _, v = pcall(f, i, 1)
  local _, w = xpcall(f, debug.traceback, v, 2)
  s = (s + w) % 1000003
end
print(s)
