-- oracle: none
-- The format is stored: these bytes must never change.
local buffer, hex = require "string.buffer", require "support.hex"

for _, case in ipairs {
  { 1, "0601000000" }, { -0x80000000, "0600000080" }, { 0x80000000, "100000008000000000" },
  { math.mininteger, "100000000000000080" }, { 1.0, "07000000000000f03f" }, { -0.0, "070000000000000080" },
} do
  local value, bytes = case[1], hex.read(case[2])
  assert(buffer.encode(value) == bytes, case[2])
  assert(tostring(buffer.decode(bytes)) == tostring(value), case[2])
end

-- A failed encoding leaves the buffer as it was, and so does a failed decoding.
local b = buffer.new():put("\x0c\x03\x02")
assert(not pcall(b.encode, b, { 1, 2, print }) and not pcall(b.decode, b) and #b == 3)

-- No count makes the decoder allocate more than its input could fill.
for _, bytes in ipairs { "\x0c\xff\xff\xff\xff\xff", "\x09\xff\xff\xff\xff\x7f", ("\x0c\xe7\xff"):rep(99) .. ("\0"):rep(2000) } do
  collectgarbage("stop")
  local before = collectgarbage("count")
  assert(select(2, pcall(buffer.decode, bytes)) == "unexpected end of buffer")
  assert(collectgarbage("count") - before < 64)
  collectgarbage("restart")
end

-- Damaged input gives a value or an error.
math.randomseed(1)
local sound, refused = buffer.encode { 1, 2.5, "text", { true, nested = { 1 << 40 } }, key = false }, 0
for _ = 1, 2000 do
  local at = math.random(#sound)
  local damaged = sound:sub(1, at - 1) .. string.char(math.random(0, 255)) .. sound:sub(at + math.random(0, 2))
  local ok, problem = pcall(buffer.decode, damaged)
  assert(ok or type(problem) == "string")
  refused = refused + (ok and 0 or 1)
end
print(refused > 1000 and refused < 2000)
