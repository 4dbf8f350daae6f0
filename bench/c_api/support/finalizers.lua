-- Makes short-lived userdata that own memory of C's, while a heap of tables stays alive.
package.cpath = "support/?.so"
local crossing = require "crossing"

return function(mode)
  crossing.set_finalizer_mode(mode)
  local live, recent, total = {}, {}, 0
  for n = 1, 50000 do live[n] = { n } end
  for n = 1, 2500000 do
    recent[n % 64] = crossing.new_block()
    total = total + recent[n % 64]:bump()
  end
  collectgarbage()
  collectgarbage()
  print(total, #live, crossing.count_blocks())
end
