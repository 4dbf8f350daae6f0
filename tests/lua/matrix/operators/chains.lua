-- `__index` and `__newindex` chains: each kind of link, by each way to end, by each instruction that
-- follows one. Fast paths give up after 16 links, and the language after 2000.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local KEYS = {"len", 1, 2.5, ("long"):rep(20)}
LONG = KEYS[4]

local links = {
  table = function() return {} end,
  cleared = function() local t = {0, len = 0} t[1], t.len = nil return t end,
  dictionary = function() local t = {} for i = 1, 80 do t["k" .. i] = i end return t end,
  userdata = function() local file = io.tmpfile() file:close() return file end,
}

local function holding(value)
  local t = {}
  for _, key in ipairs(KEYS) do t[key] = value end
  return t
end

local log
local function found() return "found" end
local function handler(object, key, ...)
  log = ("%s %s %s"):format(matrix.show(object), key, select("#", ...))
  return found, "dropped"
end

local ends = {
  present = function() return holding(found) end,
  falsy = function() return holding(false) end,
  absent = function() return {} end,
  handler = function() return handler end,
  native = function() return rawequal end,
  callable = function() return setmetatable({}, {__call = handler}) end,
  string = function() return "text" end,
  number = function() return 5 end,
}
local ENDS = matrix.words "present falsy absent handler native callable string number"

local function chain(event, kinds, last)
  for i = #kinds, 1, -1 do
    last = debug.setmetatable(matrix.name(links[kinds[i]](), "link " .. i), {[event] = last})
  end
  return last
end

-- What an access did, which is then undone.
function taken(first, last, key, ...)
  local logged, stored = log, type(last) == "table" and rawget(last, key) == "stored"
  log = nil
  if stored then last[key] = last.before end
  return logged, stored, type(first) == "table" and rawget(first, key), ...
end

local accesses = {
  __index = {
    "taken(a, b, 'len', a.len)", "taken(a, b, 1, a[1])", "local k = 2.5 return taken(a, b, k, a[k])",
    "taken(a, b, LONG, a[LONG])", "taken(a, b, 'len', a:len())", "local _ENV = a return len",
    "for k, v in ipairs(a) do return taken(a, b, k, v) end",
  },
  __newindex = {
    "a.len = 'stored' return taken(a, b, 'len')", "a[1] = 'stored' return taken(a, b, 1)",
    "local k, v = LONG, 'stored' a[k] = v return taken(a, b, k)",
  },
}

local function follow(sweep, event, kinds, ending, sources)
  for _, source in ipairs(sources or accesses[event]) do
    local last = ends[ending]()
    if type(last) == "table" then matrix.name(last, "end").before = last.len end
    log = nil
    sweep(source, {matrix.list(chain(event, kinds, last), last)}, {calls = 120})
  end
end

for _, event in ipairs {"__index", "__newindex"} do
  for _, kinds in ipairs {
    "table", "cleared", "dictionary", "userdata", "table table", "table userdata", "userdata cleared",
    "table dictionary cleared table",
  } do
    matrix.sweeps(event .. " through " .. kinds, function(sweep)
      for _, ending in ipairs(ENDS) do follow(sweep, event, matrix.words(kinds), ending) end
    end)
  end
  for _, depth in ipairs {15, 16, 17, 1999, 2000, 2001} do
    local kinds = matrix.words(("table "):rep(depth))
    matrix.sweeps(event .. " through " .. depth .. " tables", function(sweep)
      for _, ending in ipairs {"present", "absent", "handler", "string"} do
        follow(sweep, event, kinds, ending, depth > 17 and {accesses[event][1]} or nil)
      end
    end)
  end
end
