-- stress: no
-- Weak tables, strings, threads and finalizers are dealt with in steps, between which the program goes on changing them.
collectgarbage "incremental"

local function during_cycles(cycles, meddle)
  local turn = 0
  for _ = 1, cycles do
    repeat
      turn = turn + 1
      meddle(turn)
    until collectgarbage "step"
  end
end

for _, mode in ipairs { "k", "v", "kv" } do
  local weak, held, size = setmetatable({}, { __mode = mode }), {}, 6000
  local function add(id)
    local object = { id }
    weak[mode == "v" and "name" .. id or object] = mode == "k" and { object } or object
    return object
  end
  for id = 1, size do held[id] = add(id) end
  during_cycles(4, function(turn)
    for id = turn * 7 % 50 + 1, size, 1500 do held[id] = add(id) end
    add(-turn)
    -- An entry is found again after the collector has come to doubt it.
    local id = turn * 13 % size + 1
    if mode == "v" then held[id] = weak["name" .. id] end
  end)
  collectgarbage()
  local count = 0
  for key, value in pairs(weak) do
    local object = mode == "k" and value[1] or value
    assert(held[object[1]] == object and (key == object or key == "name" .. object[1]))
    count = count + 1
  end
  print(mode, count)
end

do -- Values move between the keys of a weak list.
  local weak, held = setmetatable({}, { __mode = "v" }), {}
  for id = 1, 4000 do weak[id] = { id } held[id] = weak[id] end
  for id = 1, 4000, 10 do held[id] = false end
  during_cycles(3, function() table.move(weak, 2, 4000, 1) end)
  collectgarbage()
  for _, object in pairs(weak) do assert(held[object[1]] == object) end
  print "moved"
end

do -- Dead strings are asked for again while their table is swept.
  local held, again = {}, {}
  for id = 1, 200000 do held[id] = "text" .. id end
  collectgarbage()
  for id = 1, 200000, 2 do held[id] = false end
  during_cycles(2, function(turn)
    for id = turn * 2 % 1000 + 1, 200000, 9000 do again[id] = "text" .. id end
  end)
  for id = 1, 50000 do held[id] = "other" .. id end
  for id, text in pairs(again) do assert(text == "text" .. id and ({ [text] = true })["text" .. id]) end
  print "interned"
end

do -- Closures outlive the threads that hold their variables.
  local counters = {}
  for id = 1, 20000 do
    coroutine.wrap(function()
      local box = { id }
      counters[id] = function() box = { box[1] + 1 } return box[1] end
      coroutine.yield()
    end)()
  end
  local calls = {}
  during_cycles(2, function(turn)
    for id = turn % 100 + 1, 20000, 2000 do calls[id] = counters[id]() - id end
  end)
  for id, counter in ipairs(counters) do assert(counter() == id + (calls[id] or 0) + 1) end
  print "closed"
end

for _, is_watched in ipairs { false, true } do -- A great many finalizers are due at once.
  local last, count, keys, values = math.huge, 0, setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "v" })
  local meta = { __gc = function(object)
    assert(object.part[1] < last and values[object.part[1]] == nil and (keys[object] or false) == is_watched)
    last, count = object.part[1], count + 1
  end }
  local held = {}
  for id = 1, 30000 do
    held[id] = setmetatable({ part = { id } }, meta)
    keys[held[id]], values[id] = is_watched or nil, held[id]
  end
  collectgarbage()
  held = nil
  while count < 30000 do garbage = { count, count, count } end
  print(count, last)
end

do -- However many finalizers are due, none finds a dead value in a weak table that only its object leads to.
  local count, found, weak = 0, 0, { __mode = "v" }
  local meta = { __gc = function(object) count, found = count + 1, found + #object.cache end }
  local held, values = {}, {}
  for id = 1, 10000 do
    values[id] = {}
    held[id] = setmetatable({ cache = setmetatable({ values[id] }, weak) }, meta)
  end
  collectgarbage()
  held, values = nil, nil
  while count < 10000 do garbage = { count, count, count } end
  print(count, found)
end
