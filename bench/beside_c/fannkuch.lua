-- oracle: luajit2
-- Permutations of a short array. The size suits C, and is too slow to record with 5.4.8.
local function run(n)
  local p, q, count, r, sum, most, sign = {}, {}, {}, n, 0, 0, 1
  for i = 1, n do
    p[i], q[i], count[i] = i, i, i
  end
  while true do
    while r > 1 do
      count[r] = r
      r = r - 1
    end
    for i = 1, n do
      q[i] = p[i]
    end
    local flips, k = 0, q[1]
    while k ~= 1 do
      local i, j = 1, k
      while i < j do
        q[i], q[j] = q[j], q[i]
        i, j = i + 1, j - 1
      end
      flips, k = flips + 1, q[1]
    end
    if flips > most then most = flips end
    sum, sign = sum + sign * flips, -sign
    while true do
      if r == n then return sum .. " " .. most end
      local first = p[1]
      for i = 1, r do
        p[i] = p[i + 1]
      end
      p[r + 1] = first
      count[r + 1] = count[r + 1] - 1
      if count[r + 1] > 0 then break end
      r = r + 1
    end
  end
end
print(run(tonumber(arg[1] or 10)))
