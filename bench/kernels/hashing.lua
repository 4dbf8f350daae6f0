-- Integer operators on 32-bit words: xorshift, a table-driven CRC-32, and Jenkins's one-at-a-time hash.
local MASK = 0xffffffff

local function random_bytes(count)
  local bytes, x = {}, 0x2545f491
  for i = 1, count do
    x = x ~ (x << 13) & MASK
    x = x ~ (x >> 17)
    x = x ~ (x << 5) & MASK
    bytes[i] = x & 0xff
  end
  return bytes
end

local remainders = {}
for byte = 0, 255 do
  local r = byte
  for _ = 1, 8 do r = (r >> 1) ~ (-(r & 1) & 0xedb88320) end
  remainders[byte] = r
end

local function crc32(bytes, crc)
  crc = ~crc & MASK
  for i = 1, #bytes do crc = remainders[(crc ~ bytes[i]) & 0xff] ~ (crc >> 8) end
  return ~crc & MASK
end

local function one_at_a_time(bytes, h)
  for i = 1, #bytes do
    h = (h + bytes[i]) & MASK
    h = (h + (h << 10)) & MASK
    h = h ~ (h >> 6)
  end
  return h
end

local bytes, crc, hash = random_bytes(65536), 0, 0
for _ = 1, 250 do
  crc, hash = crc32(bytes, crc), one_at_a_time(bytes, hash)
end
print(("%08x %08x"):format(crc, hash))
