-- oracle: luajit2
local buffer = require "string.buffer"

local b = buffer.new()
print(type(b), getmetatable(b), #b, tostring(b) == "", b:get() == "")
print(b:put("abc", 12, -0.5, setmetatable({}, { __tostring = function() return "!" end })) == b, tostring(b), #b)
print(b:get(2, 0, 1), b:skip(1):tostring(), b:get(1, nil, 5))
print(b:putf("%5s|%-3d|%.2f|%q", "x", 7, 1 / 3, "a\n"):get())
print(b:set("borrowed"):get(3), b:put("+"):get())
print(b:put("left"):reset():put("right"):get(), #b:put("x"):free(), b:put("again"):skip(100):get())
local other = buffer.new(64):put("other")
print(b:put("<", other, ">"):get(), other .. "!", 1 .. other, other .. other, type(other .. ""), ("%s"):format(other))

for _, call in ipairs {
  function() b:put(nil) end, function() b:put("a", {}) end, function() b:put(b) end, function() b:get(-1) end,
  function() b:skip() end, function() b.put("x") end, function() buffer.new(-1) end, function() buffer.new(1, 2) end,
  function() b:set({}) end, function() b:commit(1e6) end, function() b:putf("%d", "x") end, function() b:putcdata("x", 1) end,
  function() b:put(setmetatable({}, { __tostring = function() return {} end })) end,
} do
  print(pcall(call))
end
print(b:get())

-- As a queue that is never empty.
local model, seed = "", 1
for i = 1, 600 do
  seed = seed * 16807 % 2147483647
  local piece = string.rep(string.char(65 + i % 26), seed % 70)
  if seed % 50 == 0 then
    model = piece
    b:set(piece)
  elseif seed % 3 == 0 then
    assert(b:get(seed % 120) == model:sub(1, seed % 120))
    model = model:sub(seed % 120 + 1)
  else
    model = model .. piece .. i
    b:put(piece, i)
  end
  assert(#b == #model)
end
print(b:get() == model, #model)

local ffi = require "ffi"
local pointer, room = b:reserve(5)
ffi.copy(pointer, "hello", 5)
print(ffi.typeof(pointer) == ffi.typeof "uint8_t *", room >= 5, b:commit(5):tostring())
pointer, room = b:skip(1):ref()
pointer[0] = 69
print(room, ffi.string(pointer, room), ffi.string(b, 2), b:putcdata(ffi.new("char[3]", "xyz"), ffi.new("size_t", 2)):get())
b:set(ffi.new("char[5]", "12345"), 4)
collectgarbage()
print(b:get(1), b:put("!"):get())
