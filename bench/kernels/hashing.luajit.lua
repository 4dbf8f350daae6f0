-- hashing.lua for LuaJIT, whose `bit` library stands in for the integer operators.
local bit = require "bit"
local band, bxor, bnot, lshift, rshift, tobit = bit.band, bit.bxor, bit.bnot, bit.lshift, bit.rshift, bit.tobit

local function random_bytes(count)
  local bytes, x = {}, 0x2545f491
  for i = 1, count do
    x = bxor(x, lshift(x, 13))
    x = bxor(x, rshift(x, 17))
    x = bxor(x, lshift(x, 5))
    bytes[i] = band(x, 0xff)
  end
  return bytes
end

local remainders = {}
for byte = 0, 255 do
  local r = byte
  for _ = 1, 8 do r = bxor(rshift(r, 1), band(-band(r, 1), 0xedb88320)) end
  remainders[byte] = r
end

local function crc32(bytes, crc)
  crc = bnot(crc)
  for i = 1, #bytes do crc = bxor(remainders[band(bxor(crc, bytes[i]), 0xff)], rshift(crc, 8)) end
  return bnot(crc)
end

local function one_at_a_time(bytes, h)
  for i = 1, #bytes do
    h = tobit(h + bytes[i])
    h = tobit(h + lshift(h, 10))
    h = bxor(h, rshift(h, 6))
  end
  return h
end

local bytes, crc, hash = random_bytes(65536), 0, 0
for _ = 1, 250 do
  crc, hash = crc32(bytes, crc), one_at_a_time(bytes, hash)
end
print(bit.tohex(crc) .. " " .. bit.tohex(hash))
