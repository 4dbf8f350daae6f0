-- Counting with t[w] = (t[w] or 0) + 1 over interned words.
local N = 1100
local words, count, s = {}, {}, 0
for i = 1, 20000 do
  words[i] = "w" .. i * i % 3001
end
for _ = 1, N do
  for i = 1, #words do
    local w = words[i]
    count[w] = (count[w] or 0) + 1
  end
end
for _, c in pairs(count) do
  s = s + c * c
end
print(s)
