-- oracle: luajit2
-- `table.clear` empties a table whose functions a hot loop has come to rely on.
local clear = require "table.clear"

local module = {answer = function() return 1 end}
local function ask() return module.answer and module.answer() or 0 end
local function clear_late(turn) if turn == 2900 then clear(module) end end

local sum = 0
for turn = 1, 3000 do
  clear_late(turn)
  sum = sum + ask()
end
print(sum)
