-- A finalizer closes the coroutine that it has interrupted. 5.5.0 then runs no more, so each case has a process.
-- oracle: lua55
-- flags: --lua55
package.path = "../../support/?.lua"
local folder <close> = require "scratch"()

for _, garbage in ipairs {"collectgarbage()", "local _ = {}", "local _ = function() return count end",
  "local _ = 'text' .. count", "local _ = tostring(count)", "local _ = ('x'):rep(100)"} do
  folder:write("case.lua", [[
    local count, count_at_close = 0, nil
    local thread = coroutine.create(function()
      local _ <close> = setmetatable({}, {__close = function() count_at_close = count end})
      setmetatable({}, {__gc = function() pcall(coroutine.close) print "went on" end})
      while true do ]] .. garbage .. [[ count = count + 1 end
    end)
    print(coroutine.resume(thread))
    print(coroutine.status(thread), count == count_at_close)]])
  print(garbage, folder:run {"case.lua"})
end
