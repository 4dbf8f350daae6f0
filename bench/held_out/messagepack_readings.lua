-- needs: lua-messagepack lua-basexx
-- Packs sensor readings with MessagePack, wraps some in Base64 with basexx, and reads them back.
package.path = "/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
package.cpath = ""
local seed = 20240229
local function rand(n) -- 1..n; every product stays below 2^53
  seed = seed * 48271 % 2147483647
  return seed % n + 1
end
local function pick(list) return list[rand(#list)] end
local sum = 0
local function mix_text(s)
  for i = 1, #s, 7 do sum = (sum * 131 + s:byte(i) + #s) % 1000000007 end
end
local words = { "alder", "birch", "cairn", "dell", "eyot", "fen", "glen", "heath", "inlet", "knoll", "loch", "moor" }

local basexx = require "basexx"
local msgpack = require "MessagePack"

local function reading(id)
  local samples = {}
  for i = 1, 4 + rand(12) do samples[i] = pick { rand(100), -rand(30000), rand(2000000000), rand(5000) + 0.25 } end
  return { id = id, station = pick(words) .. "-" .. rand(99), healthy = rand(9) > 1, samples = samples,
    place = { lat = rand(170) - 85.5, lon = rand(350) - 175.125 }, tags = { pick(words), pick(words) } }
end

local bytes, quarters = 0, 0
for batch = 1, 600 do
  local readings = {}
  for i = 1, 25 do readings[i] = reading(batch * 100 + i) end
  local packed = msgpack.pack(readings)
  bytes = bytes + #packed
  for i, back in ipairs(msgpack.unpack(packed)) do
    assert(back.station == readings[i].station and back.place.lon == readings[i].place.lon)
    for _, sample in ipairs(back.samples) do quarters = (quarters + math.floor(sample * 4)) % 1000000007 end
  end
  -- A list has one encoding; a map's depends on the order of `pairs`.
  local token = basexx.to_base64(msgpack.pack({ readings[1].station, readings[1].samples, readings[2].samples }))
  assert(msgpack.unpack(basexx.from_base64(token))[1] == readings[1].station)
  mix_text(token)
end
print(("bytes %d value %d checksum %d"):format(bytes, quarters, sum))
