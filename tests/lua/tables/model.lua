-- Seeded stores and removals of every kind of key agree with a model kept in two arrays.
-- stress: no

local seed = 1
local function random(n)
  seed = seed * 6364136223846793005 + 1442695040888963407
  return (seed >> 33) % n + 1
end

local function key_pool(size)
  local pool = {}
  for i = 1, size do pool[i] = ({i, i, "k" .. i, "k" .. i, -i, i + 0.5, {}, ("long"):rep(11) .. i})[random(8)] end
  return pool
end

local function agrees(t, pool, model)
  local expected = 0
  for i, key in ipairs(pool) do
    if t[key] ~= (model[i] or nil) then return false end
    if model[i] then expected = expected + 1 end
  end
  for _ in pairs(t) do expected = expected - 1 end
  local border = #t
  return expected == 0 and (border == 0 or t[border] ~= nil) and t[border + 1] == nil
end

for _, size in ipairs {2, 5, 9, 17, 40, 130, 600} do
  local pool, checks, failures = key_pool(size), 0, 0
  for trial = 1, 20 do
    local t, model = {}, {}
    for i = 1, size do model[i] = false end
    for step = 1, size * 6 do
      local i = random(size)
      model[i] = random(6) > trial % 5 and ({step, step + 0.5, "v" .. step, t})[random(4)]
      t[pool[i]] = model[i] or nil
      if step % (size // 4 + 1) == 0 then
        checks = checks + 1
        if not agrees(t, pool, model) then failures = failures + 1 end
      end
    end
  end
  print(size, checks, failures)
end
