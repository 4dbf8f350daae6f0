-- pauses.lua KIND: the longest pause that a program sees while a large heap of that kind stays alive.
-- luacheck: globals garbage

-- Each kind builds its heap in `kept`, and returns one step of the program and the number of entries that must last.
local kinds = {}
local kept

function kinds.array()
  kept = {}
  for i = 1, 3e6 do kept[i] = {} end
  return function(i) kept[i * 7919 % #kept + 1] = { i } end, 3e6
end

function kinds.hash()
  kept = {}
  for i = 1, 1e6 do kept["k" .. i] = {} end
  return function(i) kept["k" .. (i * 7919 % 1000000 + 1)] = { i } end, 1e6
end

function kinds.weak_values()
  local weak, strong = setmetatable({}, { __mode = "v" }), {}
  for i = 1, 1e6 do
    strong[i] = {}
    weak[strong[i]] = strong[i]
  end
  kept = strong
  return function(i)
    if i % 1000 == 0 then weak[1] = { i } end
  end, 1e6
end

function kinds.weak_keys()
  local weak, strong = setmetatable({}, { __mode = "k" }), {}
  for i = 1, 1e6 do
    strong[i] = {}
    weak[strong[i]] = i
  end
  kept = strong
  return function(i)
    if i % 1000 == 0 then weak[{}] = i end
  end, 1e6
end

function kinds.coroutines()
  kept = {}
  for i = 1, 2e5 do
    kept[i] = coroutine.wrap(function(_)
      while true do _ = coroutine.yield() end
    end)
    kept[i]()
  end
  return function(i) kept[i % #kept + 1]({ i }) end, 2e5
end

function kinds.strings()
  kept = {}
  for i = 1, 3e6 do kept[i] = "s" .. i end
  local recent = {} -- luacheck: ignore 241 (it only keeps strings alive for a while)
  return function(i) recent[i % 200000 + 1] = "t" .. i end, 3e6
end

function kinds.finalizers()
  kept = {}
  local meta = { __gc = function() end }
  for i = 1, 1e6 do kept[i] = setmetatable({}, meta) end
  return function(i)
    if i == 1000 then kept = {} end
  end, 0
end

local MOST_SECONDS = 5
local step, lasting = assert(kinds[arg[1]], "no such kind")()
local clock = os.clock
local start = clock()
local longest, last = 0, start
for i = 1, 4e6 do
  step(i)
  garbage = { i, i, i, i, i, i } -- A global, so that no compiler removes the allocation.
  if i % 64 == 0 then
    local now = clock()
    longest, last = math.max(longest, now - last), now
    if now - start > MOST_SECONDS then break end
  end
end

local entries = 0
for _ in pairs(kept) do entries = entries + 1 end
assert(entries == lasting, "the heap has changed")
print("intact")
io.stderr:write(("longest stall %.2f ms\n"):format(longest * 1000))
