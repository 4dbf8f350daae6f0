-- A metatable becomes weak after code has taken its __index for a constant, and the collector empties it.
local weakness = {}
local class = setmetatable({}, weakness)
class.__index = { 1 }
local object = setmetatable({}, class)
local function get(key) return tostring(object[key]) end
for _ = 1, 1000 do get(1) end
weakness.__mode = "v"
collectgarbage()
collectgarbage()
print(get(1))
