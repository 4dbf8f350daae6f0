-- A traversal meets each key once, whatever it clears or overwrites on the way.

local function mixed(size)
  local t = {}
  for i = 1, size do t[i], t["field" .. i], t[i + 0.5], t[{}] = i, i, i, i end
  return t
end

local function traverse(t, visit)
  local seen, count, sum = {}, 0, 0
  for key, value in pairs(t) do
    assert(not seen[key], "a key came twice")
    seen[key], count, sum = true, count + 1, sum + value
    if visit then visit(t, key, value) end
  end
  return count .. "/" .. sum
end

local visits = {
  {"clear this key", function(t, key) t[key] = nil end},
  {"clear odd values", function(t, key, value) if value % 2 == 1 then rawset(t, key, nil) end end},
  {"overwrite", function(t, key, value) t[key] = value * 0.5 end},
  {"clear and collect", function(t, key, value) t[key] = nil if value == 1 then collectgarbage() end end},
  {"clear an absent key", function(t, _, value) t["absent" .. value] = nil end},
  {"change the metatable", function(t, _, value) setmetatable(t, value % 2 == 0 and {__index = error} or nil) end},
  {"take the length", function(t) return #t end},
  {"traverse inside", function(t, _, value) if value == 1 then traverse(t) end end},
}

for _, size in ipairs {1, 3, 40} do
  for _, visit in ipairs(visits) do
    local t = mixed(size)
    print(size, visit[1], traverse(t, visit[2]), traverse(t))
  end
end

local t, rounds = mixed(20), 0
for _ in pairs(t) do
  rounds = rounds + 1
  for key in pairs(t) do t[key] = nil end
end
print("cleared ahead", rounds, next(t))

t, rounds = mixed(20), 0
while next(t) ~= nil do t[next(t)], rounds = nil, rounds + 1 end
print("drained from the front", rounds)

t = mixed(20)
local key, same = nil, true
for expected in pairs(t) do
  key = next(t, key)
  same = same and key == expected
end
print("next follows pairs", same, next(t, key))

rounds = 0
for _ in next, t, (next(t)) do rounds = rounds + 1 end
print("started from the second key", rounds)
