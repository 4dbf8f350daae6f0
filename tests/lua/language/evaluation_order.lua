-- Operands, arguments and metamethods run in the order of the source.

local log = {}
local function note(name, value)
  log[#log + 1] = name
  return value
end
local function flush(title)
  print(title, table.concat(log, " "))
  log = {}
end

local traced = {}
local function object(name) return note(name, setmetatable({name = name}, traced)) end
for event, symbol in pairs {add = "+", mul = "*", pow = "^", concat = "..", lt = "<", le = "<="} do
  traced["__" .. event] = function(a, b) return object("(" .. a.name .. symbol .. b.name .. ")") end
end

local _ = object "a" + object "b" * object "c" + object "d"
flush "arithmetic"
_ = object "a" ^ object "b" ^ object "c"
flush "power"
_ = object "a" .. object "b" .. object "c"
flush "concatenation"
_ = object "a" > object "b", object "c" >= object "d"
flush "comparison"
_ = note("a", false) and note("b") or note("c", 1) or note("d")
flush "short circuit"

note("table", {})[note("key", 1)], note("other", {}).x = note("first"), note("second")
flush "assignment"
note("callee", type)(note("first", 1), note("second"))
flush "call"
note("receiver", setmetatable({}, {__index = function() return note("lookup", type) end})):method(note("argument"))
flush "method"
for _ = note("start", 1), note("limit", 2), note("step", 1) do note("body") end
flush "numeric for"

local function replaced() return "old" end
print(replaced((function() replaced = function() return "new" end end)()), replaced())
