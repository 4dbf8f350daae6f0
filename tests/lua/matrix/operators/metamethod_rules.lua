-- Metamethods that are not plain functions, chains, `__name`, and the metatables of whole types.
package.path = "../../support/?.lua"
local matrix = require "matrix"

function with(metatable, t) return setmetatable(t or {}, metatable) end
function echo(...) return select("#", ...), ... end

function chain(event, length, last)
  for _ = 1, length do last = with {[event] = last} end
  return last
end

-- Runs `body` while the type of `sample` has `metatable`.
function with_type(sample, metatable, body)
  local saved = debug.getmetatable(sample)
  local restore <close> = with {__close = function() debug.setmetatable(sample, saved) end}
  debug.setmetatable(sample, metatable)
  return body(sample)
end

matrix.cases("handlers", [[
with {__add = 1} + 1
with {__add = false} + 1
with {__add = "x"} + 1
with {__add = with {__call = echo}} + 1
with {__add = function() end} + 1
with {__add = rawequal} + 1
with {__concat = {}} .. "x"
with {__lt = true} < 1
with {__eq = 1} == {}
-with {__unm = rawequal}
~with {__bnot = rawequal}
#with {__len = rawequal}
#with {__len = function() return "x", "y" end}
#with({__len = nil}, {1, 2})
with(with {__index = {__add = echo}}) + 1
with {__lt = function() return 1 end} <= with {}
with {__lt = function() end} >= 1
with {__le = echo} < with {}
local t = with {__eq = function() return false end} return t == t, t ~= t
with {__eq = echo} == 1, with {__eq = echo} == io.stdin, rawequal(with {__eq = echo}, {})
with {__call = echo}(1, nil)
with {__call = 1}()
with {__call = with {__call = echo}}("x")
local t = with {__call = echo} return t(1, 2)
pcall(with {__call = echo}, 1)
(chain("__call", 20, echo)())
for x in with {__call = function(_, _, i) if not i then return 7 end end} do return x end
]])

matrix.cases("indexing", [[
with {__index = {x = 1}}.x
with({__index = {x = 1}}, {x = false}).x
with {__index = echo}.x
with {__index = "text"}.len == string.len
with {__index = 5}.x
with {__index = false}.x
with {__index = function(_, k) return k end}[nil], with {__index = function(_, k) return k end}[2.0]
with {__index = function(_, k) return k ~= k end}[0 / 0]
local t = with({__index = function() return "absent" end}, {1, x = 1}) t.x, t[1] = nil return t.x, t[1]
local sink = {} local t = with {__newindex = sink} t.x, t[1] = 1, 2 return t, sink
local sink = {} local t = with({__newindex = sink}, {x = 0}) t.x = nil t.x = 2 return t, sink
local sink = {} local t = with({__newindex = sink}, {1, 2}) t[2] = nil t[2] = 3 return t, sink
local key = 1 with {__newindex = function(_, k) key = k end}[nil] = 1 return key
with {__newindex = {}}[nil] = 1
with {__newindex = {}}[0 / 0] = nil
with {__newindex = 5}.x = 1
with {__newindex = "text"}.x = 1
local m = {} local t = with(m) local before = t.x m.__index = {x = 1} local during = t.x m.__index = nil return before, during, t.x
local m = {} local t = with(m) local before = #t rawset(m, "__len", function() return 9 end) return before, #t
local m = {} local a, b = with(m), with(m) local before = a == b m.__eq = echo return before, a == b
]])

matrix.cases("long chains", [[
chain("__index", 1999, {x = 1}).x
chain("__index", 2000, {x = 1}).x
chain("__index", 2001, {x = 1}).x
local sink = {} chain("__newindex", 1999, sink).x = 1 return sink
chain("__newindex", 2000, {}).x = 1
local t = {} t.__index = t return with(t, t).x
local t = {} t.__newindex = t with(t, t).x = 1
]], 0)

matrix.cases("names and protection", [[
with {__name = "Point"} + 1
with {__name = "A\0B"} .. "x"
with {__name = 12}()
with {__name = "Point"} < with {__name = "Point"}
with {__name = "Point"} < with {__name = "Line"}
with {__name = "number"} < 1
with {__name = "Point"} & 1
for i = with {__name = "Point"}, 2 do end
string.rep(with {__name = "A\0B"})
tostring(with {__name = "A\0B"}), tostring(with {__name = 1})
tostring(with {__tostring = function() return 12 end})
tostring(with {__tostring = function() return {} end})
tostring(with {__tostring = function() end})
tostring(with {__tostring = "x"})
getmetatable(with {__metatable = false}), getmetatable(with {__metatable = "locked"})
setmetatable(with {__metatable = false}, nil)
debug.getmetatable(with {__metatable = 1}), getmetatable(debug.setmetatable(with {__metatable = 1}, nil))
pairs(with {__pairs = function() return 1, 2, 3, 4 end})
pairs(with {__pairs = function() end})
pairs(with {__pairs = 1})
for _, v in ipairs(with({__ipairs = error}, {7})) do return v end
local t = {} for i, v in ipairs(with {__index = function(_, i) if i < 4 then return -i end end}) do t[i] = v end return t
]])

for _, sample in ipairs {"nil", "true", "1", "1.5", "'s'", "echo", "coroutine.running()", "debug.upvalueid(chain, 1)"} do
  matrix.cases("type of " .. sample, ([[
with_type(@, {__index = function(_, k) return k end}, function(v) return v.x, v[1] end)
with_type(@, {__len = echo, __unm = echo, __bnot = echo}, function(v) return #v, -v, ~v end)
with_type(@, {__add = echo, __concat = echo, __band = echo}, function(v) return v + v, v .. v, v & 1 end)
with_type(@, {__lt = echo, __eq = echo}, function(v) return v < v, v <= v, v == false, v < {} end)
with_type(@, {__call = echo}, function(v) return (v(1)) end)
with_type(@, {__name = "Named"}, function(v) return v.x end)
with_type(@, {__name = "Named"}, function(v) return tostring(v):match("%a*"), pcall(next, v) end)
with_type(@, {__tostring = function() return "shown" end}, function(v) return tostring(v), string.format("%s", v) end)
]]):gsub("@", sample) .. "")
end

matrix.cases("string coercion", [[
"10" + 1, "10" * "2", -"2", "7" // "2", "7" % "-2", "2" ^ "2", "1" / "2", " 0x10 " + 0, "1e1" + 0
"10" & 1
~"0"
1.5 << "2"
"x" + 1
1 + "1\0"
"1" // "0"
"1" % 0
"10" + with {__add = function(a) return a end}
"x" + with {__add = function(a) return a end}
"10" + {}
1 + (math.mininteger .. 0)
with_type("", nil, function() return "10" + 1 end)
with_type("", nil, function() return "10" | 1 end)
with_type("", nil, function(s) return s:len() end)
with_type("", {__add = function() return "mine" end}, function() return "10" + 1 end)
]])
