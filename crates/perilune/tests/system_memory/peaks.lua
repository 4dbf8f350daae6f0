-- Each case takes much memory, and drops all but a few objects from all over it.
local function resident()
  local status <close> = assert(io.open "/proc/self/status")
  return tonumber(status:read "a":match "RssAnon:%s*(%d+)")
end
local survivors, peak = {}, 0
local function fill(count, make)
  return function()
    local all = {}
    for i = 1, count do all[i] = make(i) end
    for i = 1, count, count // 100 do survivors[#survivors + 1] = all[i] end
    peak = resident()
  end
end
local function deep(n) if n > 0 then return 1 + deep(n - 1) end peak = resident() return 0 end
local finalized = { __gc = function() end }

local cases = {
  tables = fill(1.5e6, function(i) return { i } end),
  strings = fill(2e6, function(i) return "s" .. i end),
  long_strings = fill(3e4, function(i) return ("x"):rep(4000) .. i end),
  arrays = fill(1e4, function() return { ("x"):rep(1000):byte(1, -1) } end),
  finalizers = fill(1.5e6, function() return setmetatable({}, finalized) end),
  coroutines = fill(1e5, function() return coroutine.create(print) end),
  chunks = fill(1e5, function(i) return load("return " .. i) end),
  stacks = function()
    for i = 1, 12 do
      survivors[i] = coroutine.wrap(function() deep(190000) coroutine.yield() end)
      collectgarbage "stop"
      survivors[i]()
    end
  end,
  buffer = function()
    local text = ("y"):rep(1000):gsub(".", ("x"):rep(1e5))
    peak = #text > 0 and resident()
  end,
}

if ... == "" then
  for name in pairs(cases) do print(name) end
  return
end
local before = resident()
cases[...]()
collectgarbage()
collectgarbage()
local after = resident()
print(peak > before + 50000 and after < before + 16000 and "returned" or ("%d, %d, %d KiB"):format(before, peak, after))
