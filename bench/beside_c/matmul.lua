-- oracle: luajit2
-- Products of 200 by 200 matrices. The size suits C, and is too slow to record with 5.4.8.
local function make(n, k)
  local m = {}
  for i = 1, n do
    m[i] = {}
    for j = 1, n do
      m[i][j] = (i - j) * k + 0.5 * k
    end
  end
  return m
end
local function mul(a, b, c, n)
  for i = 1, n do
    local ai, ci = a[i], c[i]
    for k = 1, n do
      local x, bk = ai[k], b[k]
      for j = 1, n do
        ci[j] = ci[j] + x * bk[j]
      end
    end
  end
end
local n = 200
local a, b, c = make(n, 0.25), make(n, 0.125), make(n, 0.5)
for _ = 1, tonumber(arg[1] or 30) do
  mul(a, b, c, n)
end
print(("%.3f"):format(c[70][90]))
