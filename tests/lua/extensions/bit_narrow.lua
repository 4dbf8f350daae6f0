-- oracle: luajit2
local bit = require "bit"

local values = { 0, 1, -1, 255, 0x12345678, 0x7fffffff, 0x80000000, 0xffffffff, 2 ^ 32 + 5, -2 ^ 40 - 3, 1.5, 2.5, -0.5, "17" }
local counts = { 0, 1, 7, 31, 32, 33, -1, 4.0 }

local function row(name, produce)
  local results = {}
  for _, value in ipairs(values) do produce(bit[name], value, function(result) results[#results + 1] = result end) end
  print(name, table.concat(results, " "))
end

for _, name in ipairs { "tobit", "bnot", "bswap", "band", "bor", "bxor", "tohex" } do
  row(name, function(f, value, add) add(f(value)) end)
end
for _, name in ipairs { "band", "bor", "bxor" } do
  row(name, function(f, value, add) add(f(value, 0x0ff0f00f)) add(f(value, -256, 2 ^ 31 + 77, 0x7ffffff0)) end)
end
for _, name in ipairs { "lshift", "rshift", "arshift", "rol", "ror" } do
  row(name, function(f, value, add) for _, count in ipairs(counts) do add(f(value, count)) end end)
end
for _, digits in ipairs { 0, 1, -2, 8, -8, 12, -20 } do print(bit.tohex(0xabcdef12, digits), bit.tohex(-1, digits)) end
print(#bit.tohex(1, 1000), #bit.tohex(1, -2 ^ 31))

for _, call in ipairs {
  function() return (bit.band()) end,
  function() return (bit.bor(1, nil)) end,
  function() return (bit.lshift(1)) end,
  function() return (bit.bnot "x") end,
  function() return (bit.tohex({})) end,
} do
  print(pcall(call))
end

-- Hot loops, whose operands change from integers to floats to strings.
for _, name in ipairs { "tobit", "bnot", "bswap", "band", "bor", "bxor", "lshift", "rshift", "arshift", "rol", "ror" } do
  local source = [[
    local f, sum = ..., 0
    for i = 1, 900 do
      local x = i * 2654435761
      if i > 300 then x = x + 0.25 end
      if i > 800 then x = tostring(i) end
      sum = (sum * 3 + f(x, i) + f(x, 13) + f(-i, 0) + f(i, 32)) % 1000000007
    end
    return sum
  ]]
  print(name, string.format("%d", assert(load(source))(bit[name])))
end
