-- Texts are joined in different ways by their size. Each way must give the one string with those bytes.
local alphabet = "abcdefghijklm\0opqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
local numbers = { 0, 7, -7, 1234567, 99999999, 100000000, math.mininteger, 0.5, -1e100 }

local function spelled(...)
  local bytes = {}
  for _, piece in ipairs { ... } do
    local text = tostring(piece)
    for i = 1, #text do bytes[#bytes + 1] = text:byte(i) end
  end
  return string.char(table.unpack(bytes))
end

local cases, agreeing = 0, 0
local function check(joined, ...)
  local key = { [spelled(...)] = true }
  cases = cases + 1
  if key[joined] and key[table.concat { ... }] and key[("%s"):rep(select("#", ...)):format(...)] then
    agreeing = agreeing + 1
  end
end

for size = 0, 43 do
  local left = alphabet:sub(1, size)
  for other = 0, 43, 3 do
    local right = alphabet:sub(#alphabet - other + 1)
    check(left .. right, left, right)
  end
  for _, number in ipairs(numbers) do
    check(left .. number, left, number)
    check(number .. left .. number, number, left, number)
  end
end
print(cases, agreeing)
for _, number in ipairs(numbers) do print(number .. "", tostring(number)) end
