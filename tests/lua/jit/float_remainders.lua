-- The quick remainder of floats is exact, in code that has met only ordinary operands and in code that has met the rest.
local edges = { 0.0, -0.0, 0.1, 0.3, 1.0, -1.0, 5.5, -5.5, 6.0, -6.0, 2^53, 2^53 + 2, 1e17, 1e308, 5e-324, -5e-324, 1 / 0, -1 / 0, 0 / 0 }
local function text(float) return float ~= float and "nan" or ("%a"):format(float) end
for _, divisor in ipairs { "2.0", "0x1p32", "0.1", "3.0", "1e7", "0.5", "-2.0", "d" } do
  local remainder, results = load("local x, d = ... return x % " .. divisor), {}
  for turn = 1, 60 do assert(remainder(turn * 1.75, 0.7) == turn * 1.75 % load("local d = 0.7 return " .. divisor)()) end
  for _ = 1, 3 do
    for index, dividend in ipairs(edges) do results[index] = text(remainder(dividend, 0.1)) end
  end
  print(divisor, table.concat(results, " "))
end
local function remainder(x, d) return x % d end
for _, divisor in ipairs(edges) do
  local results = {}
  for index, dividend in ipairs(edges) do results[index] = text(remainder(dividend, divisor)) end
  print(table.concat(results, " "))
end

local function by_huge(x) return x % 2^1023 end
for i = 1, 3000 do by_huge(i % 2 == 0 and i + 0.5 or -i - 0.5) end
print(by_huge(-1e308))
