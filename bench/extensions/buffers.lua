-- oracle: luajit2
-- peers: luajit
-- String buffers: building text, and serializing records.
local buffer = require "string.buffer"

local out, total = buffer.new(), 0
for round = 1, 3000 do
  for i = 1, 1000 do out:put("<td>", i + round, "</td>") end
  total = total + #out:get()
end

local records = {}
for i = 1, 200 do records[i] = { id = i, name = "record " .. i, position = { i / 3, i / 7 }, active = i % 2 == 0 } end
for _ = 1, 2000 do total = total + #out:encode(records):decode() end
print(total)
