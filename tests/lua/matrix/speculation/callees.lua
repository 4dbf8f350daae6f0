-- Globals, library functions, upvalues, methods and metamethods replaced under a hot loop.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local late_change = require "late_change"

local function sweep(title, setup, reads, changes)
  matrix.rows(title, function(row)
    for _, read in ipairs(reads) do
      for _, change in ipairs(changes) do late_change(row, setup, read, change) end
    end
  end)
end

sweep("globals", "g = 1", {"g", "g + 1", "_G.g", "absent"}, {
  "g = 2", "g = 0.5", "g = nil", "absent = 3", "_G.g = '4'", "rawset(_G, 'g', 5)", "_G['abs' .. 'ent'] = 6", "_ENV = {g = 7}",
  "load('g = 8', '=s', 't', _ENV)()", "g = nil setmetatable(_G, {__index = function() return 9 end})",
  "for k = 1, 300 do _G['g' .. k] = k end g = 10", "debug.setupvalue(function() return g end, 1, {g = 11})",
})

local replacements = {
  "function() return 'replaced' end", "function() end", "function(...) return select('#', ...) end", "rawequal", "nil",
  "setmetatable({}, {__call = function() return 'callable' end})",
}

matrix.rows("library functions", function(row)
  for _, call in ipairs {
    "math.floor(2.5)", "math.sqrt(4)", "math.max(1, 2)", "math.abs(-1)", "string.byte('a', 1)", "string.sub('abc', 2, 2)",
    "table.unpack({1}, 1)", "table.insert({}, 1)", "type(1)", "rawget({1}, 1)", "getmetatable({})", "tostring(1)", "assert(1, 2)",
    "pcall(rawlen, '')",
  } do
    for _, replacement in ipairs(replacements) do late_change(row, "", call, call:match("^[%w.]+") .. " = " .. replacement) end
  end
end)

sweep("iterators", "local t = {1, 2} local function sum(iterate) local s = 0 for k, v in iterate(t) do s = s + k * v end return s end",
  {"sum(pairs)", "sum(ipairs)"}, {
    "pairs, ipairs = ipairs, function() return next, {5} end", "next = nil", "t[2] = 0.5", "t[0], t[4] = 1, 1",
    "setmetatable(t, {__pairs = function() return ipairs {7} end})", "setmetatable(t, {__index = {0, 0, 3}})", "t = 'text'",
  })

local CLOSURES = "local function make(n) return function() return n end, function(v) n = v end end local f, set = make(1) local o = {f = f}"
sweep("closures", CLOSURES, {"f()", "o.f()", "o:f()", "select(2, pcall(f))", "(function() return f() end)()"}, {
  "set(2)", "set(2.5)", "set(nil)", "f = make(3) o.f = f", "f = function() return 4 end o.f = f", "f, o.f = nil", "f, o.f = os.getenv, os.getenv",
  "debug.setupvalue(f, 1, 5)", "debug.upvaluejoin(f, 1, make(6), 1)",
})

sweep("upvalues that no code assigns", "local n = 1 local function f() return n end", {"f()", "n", "f() + n"}, {
  "debug.setupvalue(f, 1, 2)", "debug.upvaluejoin(f, 1, load('', '=s', 't', 3), 1)", "debug.setupvalue(function() return f end, 1, function() return 4 end)",
})

matrix.rows("metamethods", function(row)
  for _, use in ipairs {
    {"add", "a + 1"}, {"concat", "a .. 'x'"}, {"eq", "a == b"}, {"lt", "a < b"}, {"lt", "a <= b"}, {"len", "#a"}, {"unm", "-a"},
    {"call", "a()"}, {"index", "a[1]"},
  } do
    local setup = "local meta = {} local a, b = setmetatable({}, meta), setmetatable({}, meta) "
    local field = "meta.__" .. use[1]
    for _, replacement in ipairs(replacements) do
      late_change(row, setup .. field .. " = function() return 1 end", use[2], field .. " = " .. replacement)
    end
    late_change(row, setup .. field .. " = function() return 1 end", use[2], "setmetatable(a, nil) meta.__le = rawequal")
    late_change(row, setup, "pcall(function() return assert(" .. use[2] .. ") end)", field .. " = function() return 1 end")
  end
end)

matrix.rows("string methods", function(row)
  local metatable = getmetatable("")
  local setup = "local metatable, s = getmetatable(''), 'abc' metatable.__index = string"
  for _, read in ipairs {"s:len()", "s:sub(1, 1)"} do
    for _, change in ipairs {
      "string.len, string.sub = string.upper, string.rep", "s = {len = type, sub = type}",
      "metatable.__index = setmetatable({len = type, sub = type}, {__index = string})",
    } do
      late_change(row, setup, read, change)
      metatable.__index = string
    end
  end
end)
