-- A string in a weak table lives as long as its entry, and no longer.
local SIZE = 1 << 20

for _, mode in ipairs { "generational", "incremental" } do
  collectgarbage(mode)
  collectgarbage()
  local before = collectgarbage("count")
  local weak = setmetatable({}, { __mode = "kv" })
  weak[("a"):rep(SIZE)] = ("b"):rep(SIZE)
  weak[("c"):rep(SIZE)] = {}
  weak[1], weak.field = ("e"):rep(50) .. mode, "short " .. mode
  collectgarbage()
  print(mode, math.floor((collectgarbage("count") - before) * 1024 / SIZE + 0.5))
  collectgarbage()
  print(weak[("a"):rep(SIZE)] == ("b"):rep(SIZE), weak[1], weak.field)
end
