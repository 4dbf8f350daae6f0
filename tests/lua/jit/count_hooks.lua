-- stress: no
-- Compiled code counts instructions, so a count hook fires just where it does in the interpreter.
local proxy = setmetatable({}, { __add = function(_, b) return b end, __index = function() return 1 end })
local function pick(a, ...)
  if a % 3 == 0 then return a, ... end
  return -a
end
local steps = {
  "s = s + i", "s = s + pick(i, 1)", "for _, v in ipairs(list) do s = s + v end", "for _, v in pairs(list) do s = s + v end",
  "s = s + (proxy + i) + proxy.x", "for j = 1, i % 4 do s = s ~ j end", "if i % 2 == 0 and s > 0 then s = s // 2 else s = s + 1 end",
  "s = s + select(2, pcall(pick, i))", "s = s + #{ i, 2 } + #('a' .. i) + math.floor(i / 2)", "local v = i s = s + (function() return v end)()",
  "s = s + '1'", "while s > 10 do s = s - 7 end s = s + i % 20",
}
for _, count in ipairs { 7, 200, 1001 } do
  local digests = {}
  for _, step in ipairs(steps) do
    local loop = load("local pick, proxy, list, s = ... for i = 1, 1500 do turn = i\n" .. step:gsub(" s = ", "\ns = ") .. "\nend return s")
    local digest = 0
    debug.sethook(function() digest = (digest * 31 + (turn or 0) * 16 + debug.getinfo(2, "l").currentline) % 1000003 end, "", count)
    local sum = loop(pick, proxy, { 1, 2, 3 }, 0)
    debug.sethook()
    digests[#digests + 1], turn = digest .. "/" .. sum, nil
  end
  print(count, table.concat(digests, " "))
end
