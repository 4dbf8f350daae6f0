-- A digest of text and a seeded generator, for a dialect that has only doubles. No product passes 2^53.

local mixing = {}

local byte, format = string.byte, string.format
local PRIME = 2147483647

function mixing.digest(text)
  local hash = #text
  text = text .. "\0\0\0"
  for at = 1, #text - 3, 4 do
    local a, b, c, d = byte(text, at, at + 3)
    hash = (hash * 48271 + ((a * 256 + b) * 256 + c) * 256 + d) % PRIME
  end
  return format("%08x", hash)
end

-- random(n) is in 1..n.
function mixing.random(seed)
  return function(n)
    seed = seed * 48271 % PRIME
    return seed % n + 1
  end
end

return mixing
