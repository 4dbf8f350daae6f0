-- Multiple assignment evaluates everything first, then stores from the right.

local a, b, c = 1, 2, 3
a, b, c = b, c, a
print(a, b, c)

local i, t = 1, {}
i, t[i] = i + 1, "first"
t[i], i = "second", i + 1
print(i, t[1], t[2], t[3])

local old = t
t.x, t = "old", {}
t, t.y = {}, "middle"
print(old.x, t.x, t.y)

local function through_upvalue() t.z, t = "z", old end
local before = t
through_upvalue()
print(before.z, old.z)

a, a, a = 1, 2, 3
local d, d = 1, 2
print(a, d)

local stores = {}
local spy = setmetatable({}, {__newindex = function(_, key) stores[#stores + 1] = key end})
spy.a, spy.b, spy.c = 1
print(table.concat(stores, " "))

local function three() return 1, 2, 3 end
a, b, c = three(), 10
print(a, b, c)
a, b, c = 10, three()
print(a, b, c)
a, b, c = (three())
print(a, b, c)
a = 1, print("extra values are evaluated")

-- A local operand is read when its operator runs, after any call to its right.
local function bump() a = a + 10 return 0 end
a = 1
print(a + bump(), a .. bump(), a, bump(), a)
