-- Which events a hook sees, and where.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

function events(mask, body, count)
  local seen = {}
  local function hook(event, line)
    local info = debug.getinfo(2, "S")
    if info.short_src == "case" or info.what == "C" then seen[#seen + 1] = event:sub(1, 4) .. ":" .. (line or info.linedefined) end
  end
  debug.sethook(hook, mask, count)
  local _ = pcall(body)
  debug.sethook()
  return table.concat(seen, " ")
end

local BODIES = {
  "", "local a = 1\nlocal b = 2\nreturn a + b", "for i = 1, 2 do\nlocal a = i\nend", "for i = 1, 2 do end",
  "for _ in string.gmatch('ab', '.') do\nlocal a = 1\nend", "for _ in ipairs {1} do\nlocal a = 1\nend",
  "local i = 0\nwhile i < 2 do\ni = i + 1\nend", "local i = 0\nrepeat\ni = i + 1\nuntil i == 2",
  "local a = 1\nif a == 1 then\na = 2\nelse\na = 3\nend", "local a = 1\nif a == 2 then\na = 2\nelse\na = 3\nend",
  "local function f()\nend\nf()", "local function f()\nreturn 1\nend\nreturn f()", "return type(1)", "local _ = type(1)",
  "string.rep('x', 2)", "error('x')", "pcall(error)", "local _ = setmetatable({}, {__index = function()\nreturn 1\nend}).x",
  "coroutine.wrap(function()\ncoroutine.yield()\nend)()", "coroutine.resume(coroutine.create(function()\nreturn\nend))",
  "local t = {\ntostring(1),\ntostring(2)}", "local function f() end f() pcall(f) local a = type(f)", "while tostring(1) do\nbreak\nend", "goto out\ndo\nlocal a\nend\n::out::",
}
for _, mask in ipairs {"l", "c", "r"} do
  matrix.heading(mask)
  for _, body in ipairs(BODIES) do matrix.case(("events(%q, function()\n%s\nend)"):format(mask, body), 3) end
end

matrix.cases("one hook for all threads", [[
local co = coroutine.create(print) debug.sethook(type, "r", 1000) local f, mask, count = debug.gethook(co) debug.sethook()
  return f == type, mask, count, debug.gethook(co)
local co = coroutine.create(print) debug.sethook(co, type, "l") local f, mask = debug.gethook() debug.sethook()
  return f == type, mask
local co = coroutine.wrap(function() coroutine.yield() for _ = 1, 1e7 do end end) co()
  debug.sethook(function() debug.sethook() error("over budget", 0) end, "", 1000)
  return pcall(co)
local lines = 0 coroutine.wrap(function() debug.sethook(function() lines = lines + 1 end, "l") end)()
  local _ = 1
  debug.sethook()
  return lines > 0
debug.sethook(print)
debug.sethook(1, "l")
debug.gethook()
]], 3)

matrix.cases("variables", [[
local x = 1 for i = 1, 1 do for k in pairs {1} do local t = {} for n = 1, 14 do t[n] = debug.getlocal(1, n) end return t end end
(function(...) return 0, debug.getlocal(1, -1) end)(7)
debug.getlocal(0, 1)
debug.getlocal(1, 0)
debug.getlocal(100, 1)
debug.getlocal(function(p, q) local r end, 2), debug.getlocal(function(p) local r end, 2), debug.getlocal(print, 1)
debug.setlocal(100, 1, 1)
debug.setlocal(1, 100, 1)
local up = 1 local function f() return up, print end return debug.getupvalue(f, 1), debug.getupvalue(f, 2), debug.getupvalue(f, 0)
local up = 1 local function f() return up end return debug.setupvalue(f, 1, 5), up, debug.setupvalue(f, 2, 5)
local up = 1 return debug.getupvalue(load(string.dump(function() return up end, true)), 1)
local up = 1 return debug.getupvalue(load(string.dump(function() return up end)), 1)
debug.setmetatable({}, nil), debug.setmetatable({}, {})
debug.setmetatable({}, 1)
]], 3)
