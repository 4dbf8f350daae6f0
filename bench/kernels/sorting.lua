-- table.sort on numbers, strings and records, and a merge sort written in Lua.
local seed = 20240229
local function list(count, make)
  local items = {}
  for i = 1, count do
    seed = seed * 48271 % 2147483647
    items[i] = make(seed, i)
  end
  return items
end

local function merge_sort(items, spare, low, high)
  if low >= high then return end
  local middle = math.floor((low + high) / 2)
  merge_sort(items, spare, low, middle)
  merge_sort(items, spare, middle + 1, high)
  for i = low, high do spare[i] = items[i] end
  local left, right = low, middle + 1
  for i = low, high do
    if right > high or left <= middle and spare[left] <= spare[right] then
      items[i], left = spare[left], left + 1
    else
      items[i], right = spare[right], right + 1
    end
  end
end

local function identity(n) return n end

for _ = 1, 8 do
  local numbers = list(60000, identity)
  table.sort(numbers)

  local names = list(20000, function(n) return "name" .. n end)
  table.sort(names)

  local records = list(30000, function(n, i) return { score = n % 1000, id = i } end)
  table.sort(records, function(a, b)
    if a.score ~= b.score then return a.score > b.score end
    return a.id < b.id
  end)

  local merged = list(60000, identity)
  merge_sort(merged, list(#merged, identity), 1, #merged)
  print(numbers[777], names[777], records[777].id, merged[777])
end
