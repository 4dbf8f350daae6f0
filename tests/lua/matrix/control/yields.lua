-- Where a yield may cross, what comes back when it is resumed, and errors raised after it.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

-- Runs `body` in a coroutine, giving it a function that yields, and resumes it with `reply`
-- until it ends. With `fail` the function raises an error once resumed.
function drive(body, reply, fail)
  local log = {}
  local function pause()
    log[#log + 1] = coroutine.isyieldable()
    local value = coroutine.yield("yielded")
    if fail then error("after the yield", 0) end
    return value
  end
  local thread = coroutine.create(body)
  local results = table.pack(coroutine.resume(thread, pause))
  while coroutine.status(thread) == "suspended" and #log < 20 do
    log[#log + 1] = results[2]
    results = table.pack(coroutine.resume(thread, reply))
  end
  return log, table.unpack(results, 1, results.n)
end

function on(event, handler) return setmetatable({}, {["__" .. event] = handler}) end

local sites = [[
return y(), y()
return {y(), 2, y()}
return (function(...) return y(), ... end)(1, 2)
return pcall(y)
return pcall(pcall, y)
return xpcall(y, string.upper)
return pcall(function() y() error("later", 0) end)
return xpcall(function() pcall(y) error("later", 0) end, string.upper)
return xpcall(error, coroutine.yield)
return xpcall(error, function() return select(2, pcall(y)) end)
return on("call", y)()
return on("index", y).key
return on("index", y)[1], on("index", y)[{}]
return on("index", on("index", y)).key
return on("index", y):method()
local _ENV = on("index", y) return global, (function() return global end)()
local t = on("newindex", y) t.key, t[1], t[t] = 1, 2, 3 return "stored"
local t = on("add", y) return t + 1, 1.5 + t, t + t
local t = on("sub", y) return t - 1, 1 - t
local t = on("idiv", y) return t // 2, t // t
local t = on("shl", y) return t << 1, 1 << t
local t = on("band", y) return t & 1, t & t
return -on("unm", y), ~on("bnot", y), #on("len", y)
local t = on("concat", y) return "a" .. t
local t = on("concat", y) return "a" .. "b" .. t .. "c" .. t .. 1 .. 2
local t = on("eq", y) return t == {}, t ~= {}
local t = on("lt", y) return t < t, t > 1, 1.5 > t, not (t < t)
local t = on("le", y) return t <= t, t >= 1
local t = on("lt", y) return t <= t, t >= 1, t < t
local t = on("lt", y) if t < t then return "then" else return "else" end
return "1" + on("add", y)
for v in y do return v end
for v in on("call", y) do return v end
for v in coroutine.yield do return v end
do local _ <close> = on("close", y) end return "closed"
local a <close> = on("close", y) local b <close> = on("close", y) return 1, 2, 3
local _ <close> = on("close", y) return table.unpack {1, 2, 3}
for _ in next, {1}, nil, on("close", y) do break end return "closed"
return pcall(function() local a <close> = on("close", y) local b <close> = on("close", y) error("first", 0) end)
return pairs(on("pairs", y))
for _, v in ipairs(on("index", y)) do return v end
return tostring(on("tostring", y))
return string.format("%s", on("tostring", y))
return table.sort({1, 2}, y)
return table.sort({on("lt", y), {}})
return table.concat(on("index", y), "", 1, 1)
return table.unpack(on("len", y))
return table.insert(on("newindex", y), 1)
return table.move(on("index", y), 1, 1, 1, {})
return math.max(on("lt", y), 1)
return string.gsub("a", ".", y)
return string.gsub("a", ".", on("index", y))
return string.gsub("a", ".", function() return select(2, pcall(y)) end)
return string.gsub("a", ".", function() return coroutine.wrap(y)() end), y()
pcall(string.gsub, "a", ".", error) return y()
return load(y)
return os.time(on("index", y))
return coroutine.wrap(function() return y() end)(), y()
local inner = coroutine.create(function() local _ <close> = on("close", y) coroutine.yield() end) coroutine.resume(inner) return coroutine.close(inner)
]]

local replies = matrix.product({false, "reply"}, {false, true})
for site in sites:gmatch("[^\n]+") do
  matrix.case(("drive(function(y) %s end, 7)"):format(site), 100)
end
matrix.sweeps("other replies, and errors after the yield", function(sweep)
  for site in sites:gmatch("[^\n]+") do sweep(("drive(function(y) %s end, a, b)"):format(site), replies, {calls = 0}) end
end)
