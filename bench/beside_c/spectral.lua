-- oracle: luajit2
-- The spectral norm of a matrix that a small function gives. The size suits C, and is too slow to record with 5.4.8.
local function A(i, j)
  local k = i + j - 1
  return 1.0 / (k * (k - 1) * 0.5 + i)
end
local function av(x, y, n)
  for i = 1, n do
    local a = 0.0
    for j = 1, n do
      a = a + x[j] * A(i, j)
    end
    y[i] = a
  end
end
local function atv(x, y, n)
  for i = 1, n do
    local a = 0.0
    for j = 1, n do
      a = a + x[j] * A(j, i)
    end
    y[i] = a
  end
end
local n, u, v, t, a, b = tonumber(arg[1] or 1800), {}, {}, {}, 0, 0
for i = 1, n do
  u[i] = 1.0
end
for _ = 1, 10 do
  av(u, t, n)
  atv(t, v, n)
  av(v, t, n)
  atv(t, u, n)
end
for i = 1, n do
  a = a + u[i] * v[i]
  b = b + v[i] * v[i]
end
print(("%.9f"):format(math.sqrt(a / b)))
