-- The operators and the loops on every pair of types, and the metamethods that they ask.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local all = matrix.list(nil, false, 0, -0.0, 3, -2, 1.5, 2 ^ 53, 2 ^ 63, math.huge, 0 / 0, "", "x", "10", " 0x10 ", "2.5",
  "1\0", "inf", "-0", "0b11", "1e", "0xffffffffffffffff", "1LL", {}, print, coroutine.create(print), io.stdin, 5LL)
local singles, doubles = matrix.product(all), matrix.product(all, all)

for _, operator in ipairs(matrix.words "+ - * / % ^ .. < <= > >= == ~=") do
  matrix.sweep(("a %s b"):format(operator), doubles, {digits = 13, calls = 3})
  matrix.sweeps(operator .. " with a constant", function(sweep)
    for _, constant in ipairs(matrix.words "0 1 2 (-1) (-0) 0.5 300 '2' 'x' nil") do
      sweep(("a %s %s"):format(operator, constant), singles, {digits = 13, calls = 3})
      sweep(("%s %s a"):format(constant, operator), singles, {digits = 13, calls = 3})
    end
  end)
end
for _, source in ipairs {"-a", "#a", "not a", "a.x", "a[1]", "a()", "a:m()", "({})[a]", "{[a] = 1}", "local t = {} t[a] = nil"} do
  matrix.sweep(source, singles, {calls = 3})
end

local bounds = matrix.list(nil, 0, -0.0, 1, 3, -2, 0.5, 2 ^ 53, -2 ^ 53, math.huge, -math.abs(0 / 0), "2", "x", {}) -- A NaN of fixed sign.
matrix.sweep("local t = {} for i = a, b, c do t[#t + 1] = i if #t == 4 then break end end return t",
  matrix.product(bounds, bounds, bounds), {calls = 3})

local log
function take() local text = table.concat(log, " ") log = {} return text end
local function logger(event, answer)
  return function(...)
    local kinds = {}
    for i = 1, select("#", ...) do kinds[i] = type((select(i, ...))) end
    log[#log + 1] = event .. "(" .. table.concat(kinds, ",") .. ")"
    return answer, "more"
  end
end

local function with(object, fields)
  for event, method in pairs(fields) do getmetatable(object)[event] = method end
  return object
end

local function methods(events)
  local fields = {}
  for _, event in ipairs(matrix.words(events)) do fields["__" .. event] = logger(event, 1) end
  return fields
end

local every = methods "add sub mul div mod pow unm concat len eq lt le index newindex call pairs ipairs tostring"
local other, less = methods "add concat eq lt le", methods "lt"
local objects = {1, "1", "x", matrix.name({}, "<plain>")}
for _, entry in ipairs {{"every", every}, {"every again", every}, {"other", other}, {"less", less}, {"less again", less}} do
  objects[#objects + 1] = matrix.name(with(setmetatable({7}, {}), entry[2]), "<table " .. entry[1] .. ">")
  objects[#objects + 1] = matrix.name(with(newproxy(true), entry[2]), "<userdata " .. entry[1] .. ">")
end

log = {}
for _, source in ipairs {"a + b", "a % b", "a .. b", "a .. b .. 'x'", "a == b", "a < b", "a <= b", "a > b", "a >= b"} do
  matrix.sweep(("take() local r = %s return r, take()"):format(source), matrix.product(objects, objects), {calls = 3})
end
for _, source in ipairs {
  "-a", "#a", "a.x", "a(1)", "a < 1", "1 <= a", "tostring(a)", "type(pairs(a))", "type(ipairs(a))", "unpack(a)", "table.concat(a, '', 1, 2)",
  "table.getn(a)", "table.sort(a)", "('%s'):format(a)", "('x'):gsub('x', a)", "setmetatable({}, {__call = a})()",
  "pcall(setmetatable({}, {__call = a}))", "setmetatable({}, {__index = a}).x",
  "table.move(a, 2, 2, 1, {})", "math.max(a, a)", "xpcall(a, error)",
} do
  matrix.sweep(("take() local r = %s return r, take()"):format(source), matrix.product(objects), {calls = 3})
end

matrix.cases("chains and names", [[
local t = {} setmetatable(t, {__index = t}) return t.x
local t = {} setmetatable(t, {__newindex = t}) t.x = 1
local t = {x = 1} for _ = 1, 99 do t = setmetatable({}, {__index = t}) end return t.x
tostring(setmetatable({}, {__name = "Named"})), pcall(string.rep, setmetatable({}, {__name = "Named"}))
setmetatable({}, {__name = "Named"}) + 1
tostring(setmetatable({}, {__tostring = function() return 1, 2 end}))
tostring(setmetatable({}, {__tostring = function() end}))
coroutine.wrap(function() return tostring(setmetatable({}, {__tostring = function() coroutine.yield("yields") end})) end)()
for _, _ in next, {1}, nil, "no closing value" do end return "done"
next({}, "absent")
]], 20)
