-- The basic functions, beyond their argument checks.
package.path = "../../support/?.lua"
local matrix = require "matrix"

matrix.cases("select, next and raw access", [[
select("#"), select("#", nil, nil), select("#x", 1)
select(2, "a", "b", "c")
select(4, "a", "b", "c")
select(math.maxinteger, "a")
select(-1, "a", "b", "c")
select(-3, "a", "b", "c")
select(-4, "a", "b", "c")
select(math.mininteger, "a")
select(0, "a")
select("2", "a", "b")
select(2.0, "a", "b")
select(1.5, "a")
select((1 << 32) + 1, "a")
(function(...) return select("#", ...), (select(2, ...)), (select(-1, ...)), (select(9, ...)) end)(1, nil, 3)
next({}), next({}, nil)
next({10, 20}, 1)
next({10, 20}, 2)
next({10, 20}, 3)
next({10, 20}, 1.0)
next({x = 1}, "y")
next({x = 1}, 0 / 0)
local t = {x = 1} t.x = nil return next(t, "x")
local step = ipairs({}) return step({5, 6}, 1)
local step = ipairs({}) return step({5, 6}, 2)
local step = ipairs({}) return step({[math.mininteger] = 1}, math.maxinteger)
local step = ipairs({}) return step({}, "x")
for _ in ipairs(nil) do end
for _ in ipairs("text") do return 1 end return 0
for _ in pairs(nil) do end
for _ in next, 1 do end
local n = 0 for _ in ipairs {false, false, nil, 1} do n = n + 1 end return n
rawget({5}, 1.0), rawget({}, nil), rawget({}, 0 / 0)
rawset({}, 2.0, "x", "extra")
rawset({}, nil, 1)
rawset({}, 0 / 0, 1)
rawlen("abc"), rawlen(setmetatable({1}, {__len = error}))
rawlen(io.stdin)
rawequal(1, 1.0), rawequal("a", "a"), rawequal(("x"):rep(50), ("x"):rep(49) .. "x"), rawequal(0 / 0, 0 / 0)
tostring(nil), tostring(true), tostring(-0.0), tostring(1e15), tostring({}), tostring(print), tostring(io.stdin)
tostring(function() end), tostring(coroutine.create(print)), tostring(debug.upvalueid(string.gmatch("", ""), 1))
]])

matrix.cases("collectgarbage", [[
collectgarbage(), collectgarbage("collect"), collectgarbage(nil)
math.type(collectgarbage("count")), select("#", collectgarbage("count")), type(collectgarbage("step"))
collectgarbage("isrunning"), collectgarbage("stop"), collectgarbage("isrunning"), collectgarbage("restart"), collectgarbage("isrunning")
collectgarbage("incremental"), collectgarbage("incremental"), collectgarbage("generational"), collectgarbage("generational")
collectgarbage("setpause", 160), collectgarbage("setpause", 200)
collectgarbage("setstepmul", 400), collectgarbage("setstepmul", 100)
collectgarbage("setpause", 123), collectgarbage("setpause"), collectgarbage("setpause", 200)
collectgarbage("incremental", 300, 200, 0), collectgarbage("setpause", 200), collectgarbage("setstepmul", 100), collectgarbage("generational")
collectgarbage("collect\0ignored")
collectgarbage("unknown")
collectgarbage(1)
collectgarbage({})
collectgarbage("step", "x")
collectgarbage("step", 1.5)
collectgarbage("generational", {})
collectgarbage("incremental", 0, 0, "x")
]], 2)

matrix.heading("print")
print()
print(nil, false, 1, 1.0, -0.0, 1e100, "a\0b", "")
print(setmetatable({}, {__tostring = function() return "shown" end}), setmetatable({}, {__tostring = function() return 1.5 end}))
print(pcall(print, "first", setmetatable({}, {__tostring = function() return true end})))
do
  local saved = tostring
  tostring = error
  print("print does not call the global", 1)
  tostring = saved
end
io.write(1, " ", 1.0, " ", -0.0, " ", 1e100, " ", math.mininteger, " ", 2 ^ 53, "\n")
