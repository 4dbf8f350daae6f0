-- Numbers that share a home in 5.4.8's hash behave as any other keys do.
-- stress: no
local function exercise(name, count, key)
  local t, sum, visited = { field = true }, 0, 0
  for i = 1, count do t[key(i)] = i end
  for i = 1, count, 3 do t[key(i)] = nil end
  for i = count + 1, count + count // 2 do t[key(i)], t["text" .. i % 50] = i, 0 end
  for i = 1, 2 * count do sum = sum * 31 + (t[key(i)] or 0) end
  for k, v in pairs(t) do
    assert(t[k] == v)
    visited, t[k] = visited + 1, nil
  end
  print(name, count, sum, visited, next(t))
end

for _, count in ipairs { 60, 512, 700, 1024, 2048 } do
  exercise("integers", count, function(i) return i * 127 * 255 * 511 * 1023 * 2047 * 4095 end)
  exercise("for one size", count, function(i) return i * 1023 end)
  exercise("negative", count, function(i) return -i * 2047 end)
  exercise("floats", count, function(i) return 1 + i * 2 ^ -52 end)
  exercise("mixed", count, function(i) return i % 2 == 0 and 0.5 + i * 2 ^ -50 or i % 4 == 1 and i * 255 or i end)
end
