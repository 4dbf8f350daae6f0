-- Named varargs, with a table and without one.
-- oracle: lua55
-- flags: --lua55
package.path = "../../support/?.lua"
local matrix = require "matrix"

local keys = matrix.list(nil, 0, 1, 2, 3, 4, -1, 1.0, 2.5, 0 / 0, "n", "1", "x", true, math.maxinteger, math.mininteger, 1 << 32 | 1)
local lists = {"", ", 10", ", 10, nil", ", 10, 2.5, 'x'"}
local bodies = {
  "return t[k]",
  "return t[k], t.n, t[1], t.x, ...",
  "local keep = t; return t[k], keep.n, ...",
  "return (function() return t[k] end)(), ...",
  "t[k] = 7; return t.n, ...",
  "t.n = k ~= 1 << 32 | 1 and k; return select('#', ...), (...)",
  "t.n = k; local x, y, z = ...; return x, y, z",
  "local sum = 0; for i = 1, t.n do sum = sum + (tonumber(t[i]) or 0) end return sum",
  "setmetatable(t, {__index = function() return 'inherited' end}); t.n = 4; return t[k], ...",
  "return #t, next(t) ~= nil, getmetatable(t)",
  "return debug.getlocal(1, -1), (debug.getlocal(1, 2)), t[k]",
}
for _, body in ipairs(bodies) do
  matrix.sweeps(body, function(sweep)
    for _, list in ipairs(lists) do
      sweep(("local function f(k, ...t) %s end return table.pack(f(a%s))"):format(body, list), matrix.product(keys), {calls = 60})
    end
  end)
end

matrix.cases("frames", [[
local function f(..._ENV) return n end return f(1, 2, 3)
local function f(...t) return t end return f() ~= f(), f(nil, nil)
local function f(...) return debug.getlocal(1, 1) end return f(1)
local function f(a, ...t) return debug.getlocal(1, 2) end return f(1, 2)
local function f(...t) return t.n end return f(table.unpack({}, 1, 300))
local function f(...t) t[300] = 1 return select(300, ...) end return f(table.unpack({}, 1, 300))
local function f(n, ...t) if n == 0 then return t.n end return f(n - 1, n, ...) end return f(40)
local function f(...t) coroutine.yield(t[1]) return t[2] end local w = coroutine.wrap(f) return w(1, 2), w()
local function f(...t) return t.missing.field end return f()
local function f(...t) return t[1].field end return f()
local function f(...t) t.n = 1 << 29 return ... end return f()
local info = debug.getinfo(function(a, b, ...t) return t end, "u") return info.nparams, info.isvararg
load(string.dump(function(...t) return t[2], t.n end))(4, 5, 6)
]], 20)

-- A function that only indexes its arguments allocates nothing.
local function total(...all)
  local sum = 0
  for i = 1, all.n do sum = sum + all[i] end
  return sum
end
collectgarbage "stop"
for _ = 1, 2000 do total(1, 2, 3) end
local before = collectgarbage "count"
for _ = 1, 2000 do total(1, 2, 3) end
print("no table is made", collectgarbage "count" - before < 16)
-- stress: no
