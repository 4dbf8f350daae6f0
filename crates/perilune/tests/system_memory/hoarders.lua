-- Each case takes memory until the system refuses. The state must then go on working.
local function hoard(make)
  return function()
    local all = {}
    for i = 1, math.maxinteger do all[i] = make(i) end
  end
end
local finalized, weak = { __gc = function() end }, { __mode = "k" }
local function deep(n) if n > 0 then return 1 + deep(n - 1) end return coroutine.yield() end
local function nested(n) if n > 0 then pcall(nested, n - 1) else coroutine.yield() end end
local function started(body, argument)
  local resume = coroutine.wrap(body)
  resume(argument)
  return resume
end
local function loaded(text)
  local chunk, message = load(text)
  return chunk or error(message, 0)
end

local cases = {
  tables = hoard(function() return {} end),
  strings = hoard(function(i) return "s" .. i end),
  long_strings = hoard(function(i) return ("x"):rep(3000) .. i end),
  chunks = hoard(function(i) return loaded("return " .. i) end),
  running_chunks = hoard(function()
    local chunk = loaded("local t = {x = 1} " .. ("t.x = type(t.x) "):rep(2000))
    chunk()
    return chunk
  end),
  coroutines = hoard(function() return started(function() pcall(coroutine.yield) end) end),
  deep_coroutines = hoard(function() return started(deep, 2000) end),
  nested_calls = hoard(function() return started(nested, 150) end),
  shapes = hoard(function(i) return { ["k" .. i] = 1 } end),
  finalizers = hoard(function() return setmetatable({}, finalized) end),
  weak_tables = hoard(function() return setmetatable({}, weak) end),
  list = function() local list while true do list = { list } end end,
  wide_list = function()
    local list
    while true do
      local node = {}
      for i = 1, 255 do node[i] = function() return list end end
      node[256], list = list, node
    end
  end,
  buffer = function() ("y"):rep(1000):gsub(".", ("x"):rep(1e6)) end,
  reading = function() assert(io.open "/dev/zero"):read "a" end,
  line = function() assert(io.open "/dev/zero"):read "l" end,
  compiling = function() loaded("return {" .. ("{function() end},"):rep(1e5) .. ("{},"):rep(5e6) .. "}") end,
  numbers = function()
    local count = 0
    loaded(function() count = count + 1 return count == 1 and "return {" or count .. ".5," end)
  end,
  binary_chunk = function()
    -- The header of a stripped chunk, no code, and then a list of 2^28 constants, each nil.
    loaded(string.dump(load "", true):sub(1, 38) .. "\x80\1\0\0\0\x80" .. ("\0"):rep(5e6))
  end,
  reader = function()
    local count = 0
    loaded(function() count = count + 1 return ("name%d = 'text%d' "):format(count, count) end)
  end,
  compiled_code = function()
    local text = "local t, s = {1, 2, 3}, 0 for i = 1, 1500 do " .. ("s = s + t[i % 3 + 1] * #tostring(i % 2) "):rep(12) .. "end"
    local chunks = {}
    local _, message = pcall(function() while true do chunks[#chunks + 1] = loaded(text) end end)
    for i = #chunks // 2, #chunks do chunks[i] = nil end
    for i = 1, math.min(#chunks, 500) do pcall(chunks[i]) end
    error(message, 0)
  end,
  sort = function()
    local items, ballast = {}, {}
    for i = 1, 1e6 do items[i] = -i end
    local _, message = pcall(function() while true do ballast[#ballast + 1] = ("x"):rep(1e5) end end)
    table.sort(items)
    error(items[1] == -1e6 and message, 0)
  end,
}

if ... == "" then
  for name in pairs(cases) do print(name) end
  return
end
print(pcall(cases[...]))
local afterwards = {}
for i = 1, 1000 do afterwards[i] = ("x"):rep(i) end
print(#afterwards)
