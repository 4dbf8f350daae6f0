-- rawget and rawset in a loop.
local N = 6400000
local t = { n = 0, 1, 2, 3, 4 }
for i = 1, N do
  rawset(t, "n", rawget(t, "n") + 1)
  rawset(t, i % 4 + 1, i)
end
print(t.n, t[2])
