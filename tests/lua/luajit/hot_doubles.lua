-- Compiled code may hold a whole number as an integer or as a float, and no script can tell which.
-- flags: --luajit
-- oracle: luajit2
local function steps(n)
  local count = 0
  while n > 1 do n, count = n % 2 == 0 and n / 2 or 3 * n + 1, count + 1 end
  return count
end
local total = 0
for i = 1, 200 do total = total + steps(i) end
print(total)

local list, sum, position = { "a", "b", "c", "d" }, 0, 1
for i = 1, 300 do
  sum = sum + #list[position] + (i > 150 and 0.5 or 1)
  position = i % 7 == 0 and position * 4 / 2 % 4 + 1 or position % 4 + 1
end
print(sum, position, 1 / (sum - sum), ("%d"):format(position))

local numerals = { "12", "007", "0x10", " 5 ", "1e2", "-0", "0b11", "9007199254740993", "inf" }
local results = {}
for i = 1, 300 do
  local numeral = numerals[i <= 250 and i % 2 + 1 or i % #numerals + 1]
  results[numeral] = table.concat({ numeral + 1, 1 / (numeral * 1), -numeral, tonumber(numeral) }, " ")
end
for _, numeral in ipairs(numerals) do print(numeral, results[numeral]) end
for i = 1, 300 do
  local ok, message = pcall(function(text) return text + 1 end, i < 300 and "1" or "one")
  if not ok then print(message) end
end

local remainders = 0
for i = 1, 400 do remainders = (remainders * 3 + (300 - i) * 1000) % 1009 + (250 - i) % 7 end
print(remainders)

local function turns(limit, step)
  local count, last = 0, nil
  for i = 1, limit, step do count, last = count + 1, i end
  return count, ("%.17g"):format(last)
end
for i = 1, 300 do turns(1000.5, 400) end
print(turns(1e19, 1e15))
print(turns(2 ^ 54, 562949953421313))

-- Beyond 2^51, `bit` sees what is left after a rounding. LuaJIT's compiled code disagrees with its interpreter.
if not jit.version:find "Perilune" then jit.off() end
for _, start in ipairs { 1125899906842500, 2251799813685100, -2251799813685400, 4503599627370400 } do
  local mixed = 0
  for i = 1, 300 do mixed = bit.bxor(bit.rol(mixed, 3), start + i) end
  print(mixed)
end
