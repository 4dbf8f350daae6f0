-- LibDeflate compresses or inflates files of its own corpus.
local util = dofile(arg[0]:match("^(.*/)") .. "util.lua")
local mode, n = arg[1], tonumber(arg[2])
local LibDeflate = dofile("LibDeflate.lua")
for _, f in ipairs { "alice29.txt", "html", "geo.protodata", "kppkn.gtb" } do
  local s = util.read("tests/data/3rdparty/" .. f)
  local z
  for _ = 1, mode == "deflate" and n or 1 do
    z = LibDeflate:CompressZlib(s, { level = mode == "deflate" and 6 or 1 })
  end
  for _ = 1, mode == "inflate" and n or 0 do
    assert(LibDeflate:DecompressZlib(z) == s)
  end
  print(#z, util.sum(z))
end
