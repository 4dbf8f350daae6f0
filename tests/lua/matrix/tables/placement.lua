-- Tables without string or object keys traverse in the order of 5.4.8, which follows from where
-- it puts each key and when it rehashes.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local function order(t)
  local keys = {}
  for key in pairs(t) do keys[#keys + 1] = tostring(key) end
  return table.concat(keys, " ")
end

local key_makers = {
  {"dense integers", function(random) return random(24) end},
  {"integers around zero", function(random) return random(60) - 20 end},
  {"sparse integers", function(random) return random(40) * 1000 end},
  {"powers of two", function(random) return (1 << random(63)) - random(2) + 1 end},
  {"any integers", function(random) return matrix.random(random(50))() end},
  {"floats", function(random) return (random(60) - 10) / 4 end},
  {"large and small floats", function(random) return ({1e300, -1e300, 0x1p63, 0x1p-1000, math.huge, 0.1})[random(6)] * random(5) end},
  {"integers and booleans", function(random) return ({true, false})[random(8)] or random(8) > 1 and random(12) end},
}

local starts = {
  function() return {} end,
  function() return {1, 2, 3} end,
  function() return {nil, nil, nil, nil, nil, 6, [10] = 1, [-1] = 1, [7] = 1} end,
  function() return {table.unpack(matrix.range(1, 13))} end,
}

for _, maker in ipairs(key_makers) do
  local title, new_key = maker[1], maker[2]
  matrix.rows(title, function(row)
    local random = matrix.random(5)
    for trial = 1, 160 do
      local t, removal_share = starts[trial % #starts + 1](), trial % 5
      for step = 1, random(100) do
        t[new_key(random)] = random(8) > removal_share and step or nil
        if step % 25 == 0 then row(trial, order(t)) end
      end
      row(trial, order(t), matrix.far_length(t))
    end
  end)
end

matrix.rows("queues, and clearing during traversal", function(row)
  for length = 1, 40 do
    local queue, head = {}, 1
    for tail = 1, length * 5 do
      queue[tail] = tail
      if tail > length then queue[head], head = nil, head + 1 end
    end
    row(order(queue))
    for key in pairs(queue) do queue[key] = key % 3 == 0 and "kept" or nil end
    for key = 1, length // 2 do queue[key] = key end
    row(order(queue), #queue)
  end
end)

matrix.rows("larger tables", function(row)
  local random = matrix.random(6)
  for _, size in ipairs {100, 129, 1000, 3000} do
    local falling, scattered, copy = {}, {}, {}
    for i = size, 1, -1 do falling[i], scattered[random(size * 2)] = i, i end
    for key, value in pairs(scattered) do copy[key] = value end
    row(order(falling), order(scattered), order(copy), #falling, #scattered, #copy)
  end
end)

_G.order = order
matrix.cases("hot sites", [[
order {[3] = 1, [2] = 1, [1] = 1}
order {[1] = 1, [2] = 1, [3] = 1, [4] = 1, 5}
order {10, 20, [0] = 1, [-1] = 1, [1.5] = 1, [true] = 1}
local t = {} t[3] = 1 t[2] = 1 t[1] = 1 return order(t)
local t = {} for i = 0, 9 do t[i] = i end return order(t)
local t = {} for i = 2, 20, 2 do t[i] = i end return order(t)
local t = {} for i = 10, 1, -1 do t[i] = i end t[100] = nil return order(t)
local t = {} t[2 ^ 53] = 1 t[-0.0] = 1 t[2 ^ 63] = 1 t[-2 ^ 63] = 1 return order(t)
]])
