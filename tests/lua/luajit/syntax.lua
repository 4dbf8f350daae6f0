-- oracle: luajit2
-- flags: --luajit
local function try(source)
  local chunk = loadstring(source)
  if chunk then print(source, pcall(chunk)) else print(source, "refused") end
end

print(1LL, -1ULL, 0xffllu, 0b11LL, 12.5i, -0i, 2LL ^ 62 + 1, -2LL ^ 2, type(1LL), 1LL == 1, 1 == 1ULL, 1LL == "1")
print(({ 5LL, x = 6ULL }).x, not 0LL, nil or 7LL, tonumber(3LL), ("%d %x"):format(-5LL, 255ULL))
print(loadstring(string.dump(function() return 1LL, -2ULL, 3i end))())
for _, source in ipairs {
  "return 1.5LL", "return 1L", "return 1u", "return 18446744073709551616ULL", "return 0xll", "return 1ii", "return 3x",
  "return 1 // 1", "return 1 & 1", "return 1 | 1", "return ~1", "return 1 << 1", "return 1 >> 1", "return 1 ~= 2",
  "local x <const> = 1", "local goto = 1 return goto", "local t = { goto = 2 } t.goto = t.goto + 1 return t.goto",
  "for i = 1, 2 do goto continue; error() ::continue:: end return 1", "local größe = 3 return größe",
  "return _ENV", "local _ENV = {} return type(print), type(_ENV)", "return '\\x41\\u{42}\\z  C'",
  "local t = {} return t.a.b", "local s return #s", "missing()", "local t = {} t:absent()", "local t = {} return t .. 'x'",
} do
  try(source)
end
