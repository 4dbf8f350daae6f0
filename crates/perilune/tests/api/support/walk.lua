-- Finds all that a script can reach: through tables, metatables, indexing, operators, modules and the results of every
-- function. `names` are the keys and module names to try. Returns the set of what it found, and the functions among
-- them that keep state between calls.
local names = ...
local next, pcall, type, select, getmetatable, require = next, pcall, type, select, getmetatable, require
local concat, unpack = table.concat, table.unpack

local found, kinds, functions = {}, {}, {}
local samples = { 1, 0.5, "x", "return _G", "\17\0\0\0\0\0\0\0\0", ("\18"):rep(17), true, {}, function() end }

local function index(object, key) return object[key] end
local visit

-- What is made anew by each call is followed only for the first from each `origin`.
local function is_first(origin, kind)
  kinds[origin] = kinds[origin] or {}
  local is_new = not kinds[origin][kind]
  kinds[origin][kind] = true
  return is_new
end

local function visit_members(object, origin)
  local members = {}
  for _, name in next, names do
    local has, member = pcall(index, object, name)
    if has and member ~= nil then
      members[#members + 1] = name
      visit(member, name)
    end
  end
  if is_first("samples", concat(members, " ")) then samples[#samples + 1] = object end
  visit(getmetatable(object), origin)
end

function visit(value, origin)
  local kind = type(value)
  if value == nil or kind == "boolean" or kind == "number" or kind == "string" or found[value] then return end
  found[value] = true
  if kind == "table" then
    for key, inner in next, value do
      visit(key, origin)
      visit(inner, type(inner) == "function" and inner or origin)
    end
    visit(getmetatable(value), origin)
  elseif is_first(origin, kind) then
    if kind == "function" then functions[#functions + 1] = value else visit_members(value, origin) end
  end
end

local function visit_results(origin, ...)
  for position = 2, select("#", ...) do visit((select(position, ...)), origin) end
end

visit(_G, "globals")
visit_members("", "strings")
for _, name in next, names do visit_results(name, pcall(require, name)) end
for operator in ("+ - * / // % ^ & | ~ << >> .."):gmatch("%S+") do
  visit(load("local a, b = ... return a " .. operator .. " b"), operator)
end
visit(function(a) return -a end, "minus")

-- A function is called with each pair of samples once, however late either turns up.
local tried, is_done = {}, false
while not is_done do
  is_done = true
  for position = 1, #functions do
    local f, known, count = functions[position], tried[position] or 0, #samples
    tried[position], is_done = count, is_done and known == count
    visit_results(f, pcall(f))
    for first = 1, count do
      local a = samples[first]
      for length = 1, first > known and 4 or 0 do visit_results(f, pcall(f, unpack({ a, a, a, a }, 1, length))) end
      for second = first > known and 1 or known + 1, count do visit_results(f, pcall(f, a, samples[second])) end
    end
  end
  is_done = is_done and #tried == #functions
end

local stateful, of_machine = {}, { [os.clock] = true, [os.time] = true, [os.date] = true }
for _, f in next, functions do
  local _, before = pcall(f)
  local _, after = pcall(f)
  if not of_machine[f] and not found[before] and type(before) == "number" and before ~= after then stateful[f] = true end
end
return found, stateful
