-- peers: lua
-- Calls small C functions, and a method of a userdata, from a loop.
package.cpath = "support/?.so"
local crossing = require "crossing"
local add, scale, first_byte, block = crossing.add, crossing.scale, crossing.first_byte, crossing.new_block()

local total, scaled = 0, 0
for n = 1, 4000000 do
  total = add(total, n) + first_byte("text") + block:bump()
  scaled = scale(scaled + n)
end
print(total, scaled)
