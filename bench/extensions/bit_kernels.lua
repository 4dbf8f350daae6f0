-- oracle: luajit2
-- peers: luajit
-- The `bit` module: CRC-32, a xorshift generator with a population count, and SHA-256's rounds.
local bit = require "bit"
local band, bnot, bxor, lshift, rshift, ror, tobit = bit.band, bit.bnot, bit.bxor, bit.lshift, bit.rshift, bit.ror, bit.tobit

local function crc32(text, times)
  local remainders = {}
  for byte = 0, 255 do
    local remainder = byte
    for _ = 1, 8 do remainder = bxor(rshift(remainder, 1), band(0xedb88320, -band(remainder, 1))) end
    remainders[byte + 1] = remainder
  end
  local crc = -1
  for _ = 1, times do
    for i = 1, #text do crc = bxor(rshift(crc, 8), remainders[band(bxor(crc, text:byte(i)), 255) + 1]) end
  end
  return bnot(crc)
end

local function count_bits(steps)
  local state, total = 88172645, 0
  for _ = 1, steps do
    state = bxor(state, lshift(state, 13))
    state = bxor(state, rshift(state, 17))
    state = bxor(state, lshift(state, 5))
    local x = state - band(rshift(state, 1), 0x55555555)
    x = band(x, 0x33333333) + band(rshift(x, 2), 0x33333333)
    x = band(x + rshift(x, 4), 0x0f0f0f0f)
    x = x + rshift(x, 8)
    total = total + band(x + rshift(x, 16), 63)
  end
  return total
end

local function compress(blocks)
  local words, a, b, c, d, e, f, g, h = {}, 1, 2, 3, 4, 5, 6, 7, 8
  for block = 1, blocks do
    for i = 1, 16 do words[i] = bxor(block, lshift(i, 20), a) end
    for i = 17, 64 do
      local early, late = words[i - 15], words[i - 2]
      words[i] = tobit(words[i - 16] + bxor(ror(early, 7), ror(early, 18), rshift(early, 3))
        + words[i - 7] + bxor(ror(late, 17), ror(late, 19), rshift(late, 10)))
    end
    for i = 1, 64 do
      local first = h + bxor(ror(e, 6), ror(e, 11), ror(e, 25)) + bxor(band(e, f), band(bnot(e), g)) + words[i]
      local second = bxor(ror(a, 2), ror(a, 13), ror(a, 22)) + bxor(band(a, b), band(a, c), band(b, c))
      a, b, c, d, e, f, g, h = tobit(first + second), a, b, c, tobit(d + first), e, f, g
    end
  end
  return a
end

print(bit.tohex(crc32(("The quick brown fox. "):rep(500), 3000)), count_bits(30000000), bit.tohex(compress(200000)))
