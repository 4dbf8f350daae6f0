-- Objects whose fields were added in varying order.
local N = 820
local keys, objs, seed = { "a", "b", "c", "d", "e", "f" }, {}, 1
for i = 1, 20000 do
  local o = {}
  for j = 6, 2, -1 do
    seed = seed * 16807 % 2147483647
    local k = seed % j + 1
    keys[j], keys[k] = keys[k], keys[j]
  end
  for j = 1, 6 do
    o[keys[j]] = i % 10
  end
  objs[i] = o
end
local s = 0
for r = 1, N do
  for i = 1, #objs do
    local o = objs[i]
    s = s + o.a + o.b * o.c - o.f
    o.d = r
  end
end
print(s)
