-- Each condition notes its own outcomes, and the script prints them as `LINE true false`.
local seen = {}
local function note(value)
  local line = debug.getinfo(2, "l").currentline
  seen[line] = seen[line] or { [true] = 0, [false] = 0 }
  seen[line][not not value] = seen[line][not not value] + 1
  return value
end

local function work(n)
  if note(n % 3 == 0) then
    repeat
      n = n - 2
    until note(n < 0)
  end
  while note(n > 4) do
    n = n - 3
  end
  local kind = note(n % 2 == 0)
    and "even"
  return kind, n < 2
end

for n = 1, 1000 do
  work(n % 17)
end
debug.sethook(function() end, "l")
for n = 1, 10 do
  work(n)
end
debug.sethook()

-- A metamethod that calls its function again, between a test and its outcome: 3 times true, then 3 times false.
local List = {}
function List.__eq(a, b)
  if a.rest == b.rest then
    return a.item == b.item
  end
  return false
end
local function list(length, last)
  return setmetatable({ rest = length > 1 and list(length - 1, last) or last }, List)
end
assert(list(3, 1) == list(3, 1) and list(3, 1) ~= list(3, 2))

-- A test that raises an error goes neither way.
local function negative(x)
  if x < 0 then
    return true
  end
end
pcall(negative, {})
negative(-1)

local function uncalled(a) return a or 1 end

for line, counts in pairs(seen) do
  print(line, counts[true], counts[false])
end
