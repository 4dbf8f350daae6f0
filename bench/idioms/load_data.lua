-- load of a large data file, as a saved game or a configuration.
local N = 20
local parts, n = { "return {" }, 0
local item = "{id = %d, name = 'item%d', pos = {%d.5, %d.25}, tags = {'a', 'b'}, ok = true},"
for i = 1, 10000 do
  parts[#parts + 1] = item:format(i, i, i, i)
end
local src = table.concat(parts, "\n") .. "}"
for _ = 1, N do
  n = n + #(loadstring or load)(src)()
end
print(n)
