-- Which values are the same key.

local long = ("x"):rep(50)
local keys = {
  0, -0.0, 1, 1.0, "1", 1.5, 1 << 53, 2.0 ^ 53, (1 << 53) + 1, math.maxinteger, 2.0 ^ 63, math.mininteger, -2.0 ^ 63,
  1 << 32, math.huge, -math.huge, true, "true", false, "", "\0", "a", "a\0", long, ("x"):rep(49) .. "x", long .. "\0",
  {}, {}, print, function() end, coroutine.create(print), io.stdin,
}

local all = {}
for index, key in ipairs(keys) do all[key] = all[key] or index end

for index, key in ipairs(keys) do
  local alone, matches = {[key] = true}, {}
  for other_index, other in ipairs(keys) do
    if alone[other] then matches[#matches + 1] = other_index end
  end
  local stored = next(alone)
  print(index, math.type(stored) or type(stored), all[key], table.concat(matches, " "))
end
