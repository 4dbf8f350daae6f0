-- A hook leaves a list of results or arguments as long as it was.

local function none() end
local function two() return 1, 2 end
local function pass(...) return ... end

local function counts()
  do local _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _ end
  return select("#", none()), select("#", two()), select("#", pass(1, nil, nil)), #{
    two()
  }, select("#", math.modf(1.5)), select("#", pcall(two))
end

for _, mask in ipairs {"", "c", "r", "l", "crl"} do
  for count = 0, 2 do
    debug.sethook(function() local _ = {two()} end, mask, count)
    local results = table.pack(counts())
    debug.sethook()
    print(mask, count, table.unpack(results, 1, results.n))
  end
end
