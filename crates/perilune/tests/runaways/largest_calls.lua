-- Every library function that can be found at run time, and the largest arguments to give each.
-- A string has `size` bytes, a table takes about as many, and a long list of arguments has `count` values.
local size, count = ...
package.path, package.cpath = "", ""
local buffer = require "string.buffer"

-- These act on the machine or on the state, whatever their arguments' size.
local skipped = {}
for name in ([[print dofile loadfile os.exit os.execute os.remove os.rename os.tmpname os.setlocale debug.sethook
  io.open io.popen io.tmpfile io.lines io.input io.output io.read io.write io.close file:close file:__gc file:__close
  jit.profile.start setmetatable]]):gmatch "%S+" do
  skipped[name] = true
end

local functions, seen = {}, {}
local function add(name, value, receiver)
  if seen[value] or skipped[name] then return end
  if type(value) == "function" then
    seen[value] = true
    functions[name] = receiver and function(...) return value(receiver(), ...) end or value
  elseif type(value) == "table" then
    seen[value] = true
    for key, inner in next, value do add(name .. "." .. key, inner) end
  end
end

seen[_G], seen[package.loaded] = true, true
for name, value in next, _G do add(name, value) end
for name in ([[bit string.buffer table.new table.clear table.clone table.isempty table.isarray table.nkeys jit
  jit.profile]]):gmatch "%S+" do
  add(name, require(name))
end
for name, method in next, getmetatable "" do add("string:" .. name, method) end
add("utf8.codes()", (utf8.codes ""))
add("ipairs()", (ipairs {}))
functions["string.gmatch()"] = function(...) return string.gmatch(...)() end
local endless = assert(io.open("/dev/zero", "r+"))
for name, method in next, getmetatable(endless).__index do add("file:" .. name, method, function() return endless end) end
-- Userdata show their methods only by name.
local objects = {
  buffer = function() return buffer.new():put "x" end,
  vector = function() return math.vector3(1, 2, 3) end,
  box = function() return math.box(math.vector3(1, 2, 3), math.vector3(1, 2, 3)) end,
  transform = function() return math.box(math.vector3(1, 2, 3), math.vector3(1, 2, 3)).transform end,
}
for kind, make in next, objects do
  functions[kind .. "[]"] = function(key) return make()[key] end
  for name in select(3, ...):gmatch "[%a_][%w_]*" do
    local member = make()[name]
    if type(member) == "function" then add(kind .. ":" .. name, member, make) end
  end
end

local function text(piece, before, after)
  return function() return (before or "") .. piece:rep(size // #piece) .. (after or "") end
end

local function list(length, element)
  return function()
    local t = {}
    for i = 1, length do t[i] = element(i) end
    return t
  end
end

local function half(byte) return ("x"):rep(size // 2) .. byte end

local subjects = {
  letters = text "x",
  digits = text "1",
  zeros = text("0", "", "1"),
  spaces = text(" ", "", "1"),
  escapes = text "%%",
  control = text "\1",
  multibyte = text "\u{20AC}",
  continuations = text("\x80", "x"),
  conversions = text "%.1s",
  ["float conversions"] = text "%99.99f",
  dates = text "%c",
  captures = text "%0",
  set = text("%a", "[", "]"),
  ["set of letters"] = function() return "[" .. ("x"):rep(size // 4) .. "]" end,
  fields = text "b",
  ["field size"] = text("0", "c"),
  path = text "?;",
  code = text "x=x+1 ",
  comment = text("x", "--"),
  literal = text("\\n", "x='", "'"),
  encoding = text("\x01", "\x0c\xff" .. ("<I4"):pack(size + 1)),
  ["short pattern"] = function() return ("[%a_]?"):rep(size // 1600) end,
  floats = list(size // 24, function(i) return i * 7919 % 1000003 + 0.5 end),
  strings = list(size // 96, function(i) return ("%08x"):format(i * 7919 % 1000003) end),
  tables = list(size // 128, function() return {} end),
  ["long strings"] = function()
    local a, b = half "a", half "a"
    local t = list(count, function(i) return i % 2 == 0 and a or b end)()
    t.dict = t
    return t
  end,
  keys = function()
    local t = {}
    for i = 1, size // 96 do t[i + 0.5] = i end
    return t
  end,
  ["index chain"] = function()
    local t = {}
    for _ = 1, 1990 do t = setmetatable({}, { __index = t, __newindex = t }) end
    getmetatable(t).__len = function() return count end
    return t
  end,
  ["call chain"] = function()
    local callable = type
    for _ = 1, 30000 do callable = setmetatable({}, { __call = callable }) end
    return callable
  end,
  ["shared parts"] = function()
    local t = {}
    for _ = 1, 90 do t = { t, t } end
    return t
  end,
  name = function() return setmetatable({}, { __name = half "" }) end,
}

local function many(value, ...)
  local arguments = { ... }
  for i = #arguments + 1, count do arguments[i] = value end
  return arguments
end

local shapes = {
  ["it"] = function(it) return { it } end,
  ["it, it, it"] = function(it) return { it, it, it } end,
  ["it, it, 1, true"] = function(it) return { it, it, 1, true } end,
  ["it, 1, count"] = function(it) return { it, 1, count } end,
  ["it, size"] = function(it) return { it, size // 4 } end,
  ["it, 36"] = function(it) return { it, 36 } end,
  ["it, ''"] = function(it) return { it, "" } end,
  ["it, 'x', it"] = function(it) return { it, "x", it } end,
  ["'x', it"] = function(it) return { "x", it } end,
  ["'x', '.', it"] = function(it) return { "x", ".", it } end,
  ["'%q', it"] = function(it) return { "%q", it } end,
  ["it ..."] = many,
  ["it, floats ..."] = function(it) return many(1e308, it) end,
  ["formats, it ..."] = function(it) return many(it, ("%d"):rep(count - 1)) end,
  ["fields, it ..."] = function(it) return many(it, ("j"):rep(count - 1)) end,
}

return functions, subjects, shapes
