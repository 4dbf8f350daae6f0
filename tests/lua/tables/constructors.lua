-- Constructors: the order of evaluation, repeated keys and multiple results.

local order = {}
local function note(value)
  order[#order + 1] = tostring(value)
  return value
end
local _ = {note(1), [note("k")] = note("v"), x = note(2), note(3)}
print(table.concat(order, " "))

print(({"list", [1] = "key"})[1], ({[1] = "key", "list"})[1], ({[1] = "key", nil})[1])
print(({x = 1, x = 2}).x, ({x = 1, ["x"] = nil}).x, ({[1] = 1, [1.0] = 2})[1])

-- List items are stored fifty at a time, so a later key can come after them.
for _, count in ipairs {49, 50, 51} do print(count, load("return {" .. ("'list', "):rep(count) .. "[1] = 'key'}")()[1]) end

local function three() return 1, 2, 3 end
local function none() end
print(#{three()}, #{three(), three()}, #{(three())}, #{three(), x = 1}, #{three(),}, #{none()}, #{1, none()}, #{(none())})
print(({[2] = "key", [4] = "kept", three()})[2], ({[2] = "key", [4] = "kept", three()})[4])

local t = "outer"
local t = {t, t = t}
print(t[1], t.t)

local function make() return {x = 1, {}} end
local first, second = make(), make()
first.x, first.y = 2, 3
print(first == second, first[1] == second[1], second.x, second.y, make().x)
