-- Values at the edge between two ways of handling them.

-- Strings of up to 40 bytes are interned, however they are made.
for length = 39, 41 do
  local text = load("return '" .. ("7"):rep(length) .. "'")()
  local t, rest = {[text] = true}, text:sub(2)
  print(length, t["7" .. rest], t[rest .. 7], t[7 .. rest], t[text:reverse()], t[text:upper()], t[("7"):rep(length)],
    t[("%s7"):format(rest)], t[table.concat {rest, 7}], t[(text .. "x"):sub(1, -2)])
end

for _, numeral in ipairs {"0x1p1023", "0x1.fffffffffffffp1023", "0x1.fffffffffffff8p1023", "0x1p1024", "0x1p-1074", "0x1p-1075"} do
  print(numeral, tonumber(numeral))
end

-- Rounding carries into a new digit, which may call for an exponent.
for _, number in ipairs {999999.4, 999999.5, 9.9999996, 0.000099999996, 99999999999999.6} do
  print(("%g %.1g %.14g"):format(number, number, number))
end

-- A pattern notes from where its tail has failed, and must still try the position just before.
for _, pattern in ipairs {"(.*)a(.*)ab", "(.*)(.*)ab", "(.*).(.*)(.*)bb", "(.*)(.-)ab"} do
  for _, subject in ipairs {"aab", "abba", "aabaa", "ababb", "abbaaa"} do print(pattern, subject, subject:match(pattern)) end
end

-- The handler of a C stack overflow has some levels left.
local function nest(depth)
  return depth == 0 and "x" or (("x"):gsub(".", function() return nest(depth - 1) end))
end
print(xpcall(nest, function(message) return nest(5) .. message:match("C stack overflow") end, 1000))
