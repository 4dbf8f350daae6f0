-- Appending stores into the array if that has room.
local function f(list) table.insert(list, true) end
local list = {}
for _ = 1, 12 do f(list) end
return f
