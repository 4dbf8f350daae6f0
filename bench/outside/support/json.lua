-- rxi/json.lua decodes and encodes the sample data of lunajson.
local util = dofile(arg[0]:match("^(.*/)") .. "util.lua")
local json = dofile("json.lua/json.lua")
local s, n = util.read("lunajson/bench/decoder/data/simple.json"), 0
for _ = 1, tonumber(arg[1]) do
  n = n + select(2, json.encode(json.decode(s)):gsub("{", ""))
end
print(n)
