-- What the libraries and the calls of 5.5 add.
-- oracle: lua55
-- flags: --lua55
package.path = "../../support/?.lua"
local matrix = require "matrix"

local sizes = matrix.list(nil, 0, 1, 9, -1, 2.0, 1.5, "3", "x", 1 << 31, math.maxinteger)
matrix.sweep("local t = table.create(a, b) return #t, next(t)", matrix.product(sizes, sizes), {calls = 3})

local texts = {"", "a", "aé€😀", "é\x80\x80a", "\x80", "a\xe2"}
matrix.sweep("utf8.offset(a, b, c)", matrix.product(texts, matrix.range(-5, 5), matrix.list(nil, 0, 1, 2, 3, 7, 11, 12, -1, -3)))

matrix.rows("floats read back", function(row)
  local random = matrix.random(3)
  for _ = 1, 1500 do
    local bits = string.unpack("d", string.pack("j", random()))
    for _, float in ipairs {bits == bits and bits or 0.0, random(1000) / random(1000), random(1 << 20) * 10.0 ^ (random(40) - 20)} do
      row(tostring(float), float .. "", table.concat {float}, ("%s"):format(float), tonumber(tostring(float)) == float)
    end
  end
end)

matrix.rows("the collector's parameters", function(row)
  for _, name in ipairs {"minormul", "majorminor", "minormajor", "pause", "stepmul", "stepsize"} do
    local first = collectgarbage("param", name)
    for _, value in ipairs {0, 1, 2, 7, 12, 13, 99, 100, 155, 1000, 12345, 396800, 0x7ffffffe, -1, first} do
      row(name, collectgarbage("param", name, value), collectgarbage("param", name))
    end
  end
end)

local function steps_in_a_cycle(bytes)
  collectgarbage()
  local count = 1
  while not collectgarbage("step", bytes) do count = count + 1 end
  return count
end
collectgarbage "incremental"
collectgarbage "stop"
print("a step of a few bytes counts as so many", steps_in_a_cycle(100) < steps_in_a_cycle(20))
collectgarbage "restart"

matrix.cases("the rest", [[
_VERSION, math.pow, math.cosh, math.log10, debug.setcstacklimit, math.frexp(8), math.ldexp(1, 3)
collectgarbage("param", "other")
collectgarbage("param")
collectgarbage("setpause", 100)
select("#", pairs {}), select("#", pairs(setmetatable({}, {__pairs = function() return 1, 2, 3, 4, 5 end})))
local t = setmetatable({}, {__lt = function() return true end}) return t <= t
error(nil)
xpcall(error, function() end)
coroutine.wrap(error)()
string.dump(print)
load("return", "x", "B")
local f = io.tmpfile() f:write(1.0, " ", 0.1, " ", 1 / 3) f:seek "set" return f:read "a", f:close()
string.pack("c" .. math.maxinteger .. "c1", "", "")
string.packsize("c2147483648")
local t = select for _ = 1, 15 do t = setmetatable({}, {__call = t}) end return t()
local t = print for _ = 1, 16 do t = setmetatable({}, {__call = t}) end return t()
local t = function() return debug.getinfo(1, "t").extraargs end for _ = 1, 3 do t = setmetatable({}, {__call = t}) end return t()
local count do local _ <close> = setmetatable({}, {__close = function(...) count = select("#", ...) end}) end return count
local seen = {} local function f() end
  debug.sethook(function(event) local r = debug.getinfo(2, "r") seen[#seen + 1] = event .. r.ftransfer .. r.ntransfer end, "crl")
  f() debug.sethook() return table.unpack(seen, 2) -- The first event shows the scratch values of `sethook`.
coroutine.close()
coroutine.wrap(function() local _ <close> = setmetatable({}, {__close = function() error "late" end}) coroutine.close() end)()
coroutine.resume(coroutine.create(function() pcall(string.gsub, "a", "a", function() coroutine.close() end) return "went on" end))
coroutine.wrap(function() local _ <close> = setmetatable({}, {__close = function() error(debug.traceback("at"), 0) end}) coroutine.close() end)()
coroutine.wrap(function() local _ <close> = setmetatable({}, {__close = function() error("beyond", 3) end}) coroutine.close() end)()
local co = coroutine.create(function() local _ <close> = setmetatable({}, {__close = function() coroutine.close() end}) error "first" end)
  coroutine.resume(co) return coroutine.close(co)
local co = coroutine.create(function() local _ <close> = setmetatable({}, {__close = function() coroutine.close() end})
  local _ <close> = setmetatable({}, {__close = error}) coroutine.yield() end) coroutine.resume(co) return coroutine.close(co)
]], 40)
