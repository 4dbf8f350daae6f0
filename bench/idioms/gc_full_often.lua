-- collectgarbage() after each small job, with a small heap.
local N = 130000
local n = 0
for _ = 1, N do
  local t = {}
  for i = 1, 20 do
    t[i] = { i }
  end
  n = n + #t
  collectgarbage()
end
print(n)
