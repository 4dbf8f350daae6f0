-- peers: lua
-- A loop in C calls a small Lua function, with lua_call and with lua_pcall.
package.cpath = "support/?.so"
local crossing = require "crossing"

local function step(total, n) return (total + n) % 1000003 end
print(crossing.fold(step, 8000000), crossing.fold(step, 6000000, true))
