-- A table keyed by long strings (paths of 60 bytes) that are built anew.
local N = 110
local t, n, dirs = {}, 0, {}
for i = 1, 20000 do
  dirs[i] = "/usr/local/share/application/modules/vendor/pkg" .. i
  t[dirs[i] .. "/init.lua"] = i % 7
end
local keys = {}
for i = 1, 20000 do
  keys[i] = dirs[i] .. "/init.lua"
end
for _ = 1, N * 5 do
  for i = 1, #keys do
    n = n + t[keys[i]]
  end
end
print(n)
