-- oracle: luajit2
-- flags: --luajit
-- The format is stored: this record must never change.
local buffer, hex = require "string.buffer", require "support.hex"
require "ffi"

local function show(value)
  if type(value) ~= "table" then return type(value) == "userdata" and "pointer" or tostring(value) end
  local parts = {}
  for key, item in pairs(value) do parts[#parts + 1] = show(key) .. "=" .. show(item) end
  table.sort(parts)
  return (getmetatable(value) and "^" or "") .. "{" .. table.concat(parts, ",") .. "}"
end

print(hex.of(buffer.encode(nil)))
for _, value in ipairs {
  false, true, 0, -1, 0.5, 2 ^ 53, -1 / 0, "", "a\0b", -2LL, 2ULL ^ 63, 1.5i,
  {}, { 1, "b" }, { 1, nil, 3 }, { key = true }, { true, key = { {} } }, { [0.5] = false },
} do
  local bytes = buffer.encode(value)
  print(hex.of(bytes), show(buffer.decode(bytes)) == show(value))
end
for _, length in ipairs { 0xbf, 0xc0, 0x1bf, 0x1c0, 0x1fbf, 0x1fc0, 70000 } do
  local text = string.rep("x", length)
  local bytes = buffer.encode(text)
  print(length, hex.of(bytes:sub(1, #bytes - length)), buffer.decode(bytes) == text)
end

for _, text in ipairs {
  "06 feffffff", "0a 02 02 01", "0b 01 01 02 21 61 02", "0d 02 01 02 21 61 02", "0c 00", "0c 01", "e0 00", "ff 02000000",
  "", "06 0000", "23 61", "0c 03 02", "02 02", "13", "1f", "09 02 02 01 02 01", "09 01 00 01", "0f 00", "0e 00 08",
  string.rep("0c 02", 100) .. "02", string.rep("0c 02", 101) .. "02",
} do
  local ok, value = pcall(buffer.decode, hex.read(text))
  print(text:sub(1, 20), ok, show(value):sub(1, 50))
end
for _, text in ipairs { "03", "04 78563412", "05 bc9a785634120000" } do
  print(hex.of(buffer.encode(buffer.decode(hex.read(text)))))
end

local cycle = {}
cycle[1] = cycle
for _, value in ipairs { print, cycle, coroutine.create(print), io.stdout, require("ffi").new "int" } do
  print(pcall(buffer.encode, value))
end

local first, second = {}, {}
local function options() return { dict = { "name", false, "size", "name" }, metatable = { false, first } } end
local writer, reader = buffer.new(options()), buffer.new(16, options())
for _, value in ipairs { { name = "size" }, { size = 1 }, setmetatable({}, first), setmetatable({ 1 }, second) } do
  local bytes = writer:encode(value):get()
  print(hex.of(bytes), show(reader:set(bytes):decode()))
end
for _, text in ipairs { "0f 01", "0f 04", "0e 00 08", "0e 01 02" } do print(pcall(reader.decode, reader:set(hex.read(text)))) end
print(pcall(buffer.new, { dict = { 1 } }))

writer:encode(1):encode { 2 }:encode(nil):put("rest")
print(writer:decode(), show(writer:decode()), writer:decode(), writer:get())
