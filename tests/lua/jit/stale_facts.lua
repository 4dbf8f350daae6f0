-- Compiled code reads something, changes it by another way, and reads it again.
local TURNS = 3000

local function report(name, turn)
  local sum = 0
  for i = 1, TURNS do sum = sum + turn(i) end
  print(name, sum)
end

-- Hides from the compiler that two references are one table.
local aliases = {}
local function twice(value)
  aliases[1], aliases[2] = value, value
  return table.unpack(aliases)
end

local record, keys = {count = 0, other = 0}, {"count", "other"}
local function by_name_and_key(t, k, i)
  local before = t[k]
  t.count = i
  return t[k] - before
end
report("a field by a computed key", function(i) return by_name_and_key(record, keys[i % 2 + 1], i) end)

local function add_field(a, b, i)
  local before = b.added
  a.added = i
  return (before or 0) + (b.added or -1)
end
report("a new field of an alias", function(i)
  local a, b = twice({first = 1, second = 2, third = 3})
  return add_field(a, b, i)
end)

local inherits = {__index = {gift = 7}}
local function add_metatable(a, b)
  local before = getmetatable(b)
  setmetatable(a, inherits)
  return (before and 100 or 0) + (getmetatable(b) and 1 or 0)
end
report("the metatable of an alias", function() return add_metatable(twice({})) end)

local function list(...)
  local t = {name = "list", 1, 2, ...}
  return t[1] + t[2] + #t
end
report("an array that a constructor has grown", function(i) return list(table.unpack({3, 4, 5}, 1, i % 4)) end)

local function exchange(t)
  local sum = 0
  for i = 1, TURNS do
    local old = t.count
    t.count = i
    sum = sum + old
  end
  return sum
end
print("a field that is overwritten before it is used", exchange(record))

local class = {}
local object = setmetatable({}, {__index = class})
local function adopt(t) setmetatable(t, inherits) end
local function gift() return object.gift or 0 end
local orphans = {}
for i = 1, TURNS do orphans[i] = i == TURNS - 10 and class or {} end
report("a class that gets a parent", function(i)
  adopt(orphans[i])
  return gift()
end)

local function character(code) return string.char(code) end
for i = 1, TURNS do character(i % 256) end
print(pcall(character, 256))
print(pcall(character, -1))

-- A tail call that is inlined still closes its caller's variables.
local function other_values(a, b) return a + b end
local readers = {}
local function capture(value)
  readers[value] = function() return value end
  return other_values(-1, -2)
end
report("a variable captured before a tail call", function(i) return capture(i) + readers[i]() end)
