-- Records with many optional named fields cost no more than twice what the same records with computed keys cost.
-- stress: no
local names, lines = {}, { "local record, wants = ..." }
for i = 1, 40 do names[i], lines[i + 1] = "field" .. i, ("if wants() then record.field%d = true end"):format(i) end
local seed = 1
local function wants() seed = seed * 48271 % 2147483647 return seed % 2 == 0 end
local function cost(fill)
  collectgarbage()
  local before, records = collectgarbage "count", {}
  for i = 1, 20000 do records[i] = {} fill(records[i], wants) end
  collectgarbage()
  return (collectgarbage "count" - before) * 1024 / #records
end
local computed = cost(function(record) for _, name in ipairs(names) do if wants() then record[name] = true end end end)
local named = cost(load(table.concat(lines, "\n")))
print(named < computed * 2)
