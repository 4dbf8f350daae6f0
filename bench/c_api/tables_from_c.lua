-- peers: lua
-- C code builds a list of records, and reads it by name and with lua_next.
package.cpath = "support/?.so"
local crossing = require "crossing"

local total = 0
for _ = 1, 1200 do
  local points = crossing.make_points(1000)
  total = total + crossing.sum_points(points) + crossing.sum_points(points)
end
print(total)
