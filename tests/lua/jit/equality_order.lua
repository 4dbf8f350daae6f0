-- `==` asks its left operand's `__eq` first, and passes the operands in order, whichever the compiler knows more of.
local counts = {}

local function named(name)
  return setmetatable({name = name}, {__eq = function(first, second)
    local key = name .. "(" .. first.name .. ", " .. second.name .. ")"
    counts[key] = (counts[key] or 0) + 1
  end})
end

local constant, others = named "constant", {named "other"}
local function constant_first(value) return constant == value end
local function constant_second(value) return value == constant end
local function typed_first(value, unknown) return value.name and value ~= unknown end

for _, compare in ipairs {constant_first, constant_second, typed_first} do
  counts = {}
  for _ = 1, 3000 do compare(others[1], constant) end
  local key, count = next(counts)
  print(key, count, next(counts, key))
end
