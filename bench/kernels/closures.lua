-- Functions as values: map, filter and fold with fresh closures, and an expression compiled to a tree of them.
local function map(list, f)
  local result = {}
  for i = 1, #list do result[i] = f(list[i]) end
  return result
end

local function filter(list, keep)
  local result = {}
  for i = 1, #list do
    if keep(list[i]) then result[#result + 1] = list[i] end
  end
  return result
end

local function fold(list, total, f)
  for i = 1, #list do total = f(total, list[i]) end
  return total
end

local function counter(step)
  local count = 0
  return function()
    count = count + step
    return count
  end
end

local digits, total = { 3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8 }, 0
for round = 1, 200000 do
  local next_offset = counter(round % 5)
  local moved = map(digits, function(n) return n * round + next_offset() end)
  local chosen = filter(moved, function(n) return n % 3 ~= round % 3 end)
  total = fold(chosen, total, function(sum, n) return (sum + n) % 1000003 end)
end

local function compile(depth, choice)
  if depth == 0 then
    if choice % 3 == 0 then return function() return choice end end
    return function(x) return x end
  end
  local left, right = compile(depth - 1, choice * 2), compile(depth - 1, choice * 2 + 1)
  if choice % 3 == 0 then return function(x) return left(x) + right(x) end end
  if choice % 3 == 1 then return function(x) return left(x) * right(x) % 1009 end end
  return function(x) return left(x + 1) - right(x) end
end

local expression, value = compile(5, 1), 0
for x = 1, 200000 do value = (value + expression(x % 100)) % 1000003 end
print(total, value)
