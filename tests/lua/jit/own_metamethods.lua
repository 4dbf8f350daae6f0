-- Each object has closures of its own as metamethods, and at some late turn something else.
local function new(id)
  local held = {}
  return setmetatable({}, {
    __index = function(_, key) return held[key] or id end,
    __newindex = function(_, key, value) held[key] = value + id end,
    __len = function() return id end,
    __add = function(_, other) return other + id end,
    __call = function(_, ...) return id + select("#", ...) end,
    __lt = function() return id % 2 == 0 end,
    __concat = function(_, other) return id .. other end,
  })
end
local function use(object, i)
  object[i % 3] = i
  object.name = object(1, 2)
  return object[i % 2] + object.name + #object + (object + 1) + (object < object and 1 or 0) + #(object .. "")
end
local function named() return debug.getinfo(1, "n").name end
local changes = {
  function() end,
  function(meta) meta.__index = { 7, name = 2, [0] = 3 } end,
  function(meta) meta.__index = rawequal end,
  function(meta) meta.__index = nil end,
  function(meta) meta.__newindex = {} end,
  function(meta) meta.__newindex = nil end,
  function(meta) meta.__len = nil end,
  function(meta) meta.__call = nil end,
  function(meta) meta.__call = rawlen end,
  function(meta) meta.__call = new(0) end,
  function(meta) meta.__add = nil end,
  function(meta) meta.__add = function() error(named()) end end,
  function(meta) meta.__len = function() return coroutine.yield(5) end end,
  function(meta) for i = 1, 100 do meta["filler" .. i] = i end end,
  function(_, object) setmetatable(object, nil) end,
}
for number, change in ipairs(changes) do
  local run = coroutine.wrap(function()
    local sum = 0
    for i = 1, 400 do
      local object = new(i)
      if i == 390 then change(getmetatable(object), object) end
      sum = sum + use(object, i)
    end
    return sum
  end)
  local ok, result = pcall(run)
  print(number, ok, result, result == 5 and run(9))
end
