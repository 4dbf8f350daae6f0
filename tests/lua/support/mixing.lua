-- A digest of text and a seeded generator, on 64-bit integers.

local mixing = {}

local format, unpack = string.format, string.unpack

function mixing.digest(text)
  local hash = #text
  text = text .. "\0\0\0\0\0\0\0"
  for at = 1, #text - 7, 8 do
    hash = (hash ~ unpack("<i8", text, at)) * 0x9E3779B97F4A7C15
    hash = hash ~ (hash >> 29)
  end
  return format("%016x", hash)
end

-- random(n) is in 1..n, and random() is 64 bits.
function mixing.random(seed)
  return function(n)
    seed = seed + 0x9E3779B97F4A7C15
    local bits = (seed ~ (seed >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ~ (bits >> 27)) * 0x94D049BB133111EB
    bits = bits ~ (bits >> 31)
    return n and (bits >> 1) % n + 1 or bits
  end
end

return mixing
