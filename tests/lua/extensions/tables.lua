-- oracle: luajit2
local new, clear, clone = require "table.new", require "table.clear", require "table.clone"
local isempty, isarray, nkeys = require "table.isempty", require "table.isarray", require "table.nkeys"

local emptied = { 1, 2, a = 1, [0.5] = 1 }
for key in pairs(emptied) do emptied[key] = nil end
local large = {}
for i = 1, 100 do large["key" .. i] = i end
local samples = {
  {}, { nil, dog = nil }, { "a", "b" }, { nil, 3 }, { cat = 3 }, { "a", true, 3.14 }, { "a", nil, "b" },
  { dog = 3, cat = 4, bird = nil }, { "a", dog = 3, cat = 4 }, { [3] = 1, [5] = 1 }, { [0] = 1, [-4] = 1 }, { [1.5] = 1 },
  { ["1"] = 1 }, { [false] = false }, { [2 ^ 70] = 1 }, emptied, large, new(10, 10),
  setmetatable({}, { __index = { 1 }, __len = error, __pairs = error }),
}
for _, sample in ipairs(samples) do
  local copy = clone(sample)
  for key, value in next, sample do assert(copy[key] == value) end
  print(isempty(sample), isarray(sample), nkeys(sample), nkeys(copy), copy ~= sample, getmetatable(copy))
  clear(copy)
  print(isempty(copy), #copy, next(copy))
  copy[1], copy.x = 1, 2
  print(nkeys(copy), #copy, nkeys(sample))
end

local original = { x = 12, y = { 5, 6, 7 } }
print(clone(original).y == original.y, #new(100, 0), next(new(0, 0)), select("#", clear {}))

for _, call in ipairs {
  function() new(1) end, function() clear() end, function() clone "" end, function() nkeys(1) end,
  function() isarray(nil) end, function() isempty(true) end,
} do
  print(pcall(call))
end

-- In a hot loop, each answer follows the stores before it.
local list, total = new(8, 2), 0
for i = 1, 2000 do
  if isempty(list) then total = total + 1 end
  list[#list + 1] = i
  total = total + nkeys(list)
  if i % 5 == 0 then list.name = i end
  if isarray(list) then total = total + 10 end
  local copy = clone(list)
  if i % 7 == 0 then clear(list) end
  local fresh = new(2, 1)
  fresh[1], fresh.x = i, 1
  total = total + #copy + (list.name and 100 or 0) + #fresh + nkeys(fresh) + nkeys(list)
end
print(total)
