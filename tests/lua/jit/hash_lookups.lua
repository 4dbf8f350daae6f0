-- Keys are looked for in place, while tables change the way in which they keep them.
local kinds = {
  function(i) return "key" .. i end,
  function(i) return i * 1000 end,
  function(i) return -i end,
  function(i) return i + 0.0 end,
  function(i) return i / 2 end,
  function() return {} end,
  function(i) return ("long "):rep(9) .. i end,
  function(i) return i * 2047 end,
}
local source = [[
  local keys, change = ...
  local counts, total = {}, 0
  for turn = 1, 900 do
    local key = keys[turn * 7 % math.min(#keys, 5 + turn // 4) + 1]
    counts[key] = (counts[key] or 0) + 1
    if turn % 11 == 0 then rawset(counts, key, nil) end
    total = total + (rawget(counts, key) or -1)
    if turn == 700 then change(counts, keys) end
  end
  return total
]]
local changes = {
  function() end,
  function(counts) setmetatable(counts, { __index = function() return 100 end, __newindex = function() end }) end,
  function(counts) for i = 1, 1500 do counts[i * 2047 * 4095] = 0 end end,
  function(_, keys) for i = 1, #keys, 3 do keys[i] = kinds[i % #kinds + 1](i) end end,
}
for number, kind in ipairs(kinds) do
  local totals = {}
  for _, change in ipairs(changes) do
    local keys = {}
    for i = 1, 120 do keys[i] = kind(i) end
    totals[#totals + 1] = load(source)(keys, change)
  end
  print(number, table.concat(totals, " "))
end

-- A list may come to have more than its array.
local function sum(list)
  local total = list[9] or 0
  for _, value in ipairs(list) do total = total + value end
  return total
end
for turn = 1, 60 do sum { turn, 2 } end
print(sum { 1, 2, [3] = 4, [9] = 100 }, sum(setmetatable({ 1 }, { __index = { [2] = 5, [9] = 7 } })), sum { 1, nil, 3 })
