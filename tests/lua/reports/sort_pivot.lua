-- table.sort keeps its pivot inside the range on large, lopsided inputs.
local function check(size, fill)
  local list = {}
  for i = 1, size do list[i] = fill(i, size) end
  table.sort(list, function(a, b) return a < b end)
  for i = 2, size do assert(list[i - 1] <= list[i]) end
  return list[1], list[size]
end
print(check(1921, function(i, n) return n - i end))
print(check(50000, function(i, n) return math.min(i, n - i) end))
print(check(50000, function(i) return i % 7 end))
local lo, up, rnd = 1, 1921, 3426782842
local quarter = (up - lo) // 4
print((rnd ~ lo ~ up) % (quarter * 2) + (lo + quarter))
