-- oracle: luajit2
-- flags: --luajit
local function keep(...) return ... end

print(1, 1.0, 6 / 2, 2 ^ 53, 1e14, 1e15 - 1, 99999999999999, 0.1, -0, 0 * -1, 1 / 0, 0 / 0, -(0 / 0), 2 ^ 63)
print(0xffffffffffffffff, 0x7fffffffffffffff, 9007199254740993, 0b101, 0x.8p1, 1 .. "", 2.0 .. "", 1e100 .. "")
print(table.concat({ 1.0, 2.5, 2 ^ 60 }, " "), ("%s %d %5.1f %x %q %g"):format(3.0, 3.9, 2, 255.5, 4.0, -(0 / 0)))
io.write(1.0, " ", 2 ^ 62, " ", 10 / 4, "\n")
print(("x"):gsub("x", 1.0), ("x"):gsub("x", function() return 4 / 2 end), "10" + 1, "0x10" * "2.0", -"0")

local edges = { 0, 1, -1, 3, -7, 0.5, 2147483647, 94906267, 4503599627370495, -4503599627370496, 9007199254740991, 1 / 0 }
for _, a in ipairs(edges) do
  local row = { ("%.17g"):format(-a) }
  for _, b in ipairs(edges) do row[#row + 1] = ("%.17g %.17g %.17g %.17g"):format(a + b, a - b, a * b, a % b) end
  print(table.concat(row, " "))
end

for _, text in ipairs { "0b11", "inf", "-Infinity", "nan", " 0x10 ", "1e1", "0xffffffffffffffffff", "-0", "1 2", "", "1LL" } do
  print(text, tonumber(text))
end
print(tonumber("ff", 16), tonumber("0xff", 16), tonumber(111, 2), tonumber("1.5", 10), tonumber("zz", 36), tonumber("8", 8))
print(("abcd"):sub(1.9, 3.2), ("a"):rep(2.5), select(1.5, "a"), math.fmod(1, 0), math.fmod(-7, 2), math.floor(2 ^ 62) * 4)
print(math.type, math.tointeger, math.maxinteger, string.pack, utf8, _VERSION)

print(math.random(), math.random(100))
math.randomseed(42)
print(math.random(), math.random(6), math.random(-5, 5), math.random(2 ^ 40))

-- Hot loops that leave the range in which integers and doubles agree.
local function loop(start, step)
  local source = "local x, sum = ..., 0 for i = 1, 700 do x = " .. step .. " sum = sum + 1 / x end return x, sum"
  print(step, ("%.17g %.17g"):format(assert(loadstring(source))(keep(start))))
end
loop(1, "(x * 1103515245 + 12345) % 2147483648")
loop(1, "(x * 16807) % 2147483647")
loop(1, "i < 500 and x + 1 or x + x")
loop(-1, "i < 500 and x - i or x - (-x)")
loop(1, "i < 600 and i or x * i")
loop(1, "(600 - i) * -3")
loop(1, "(i - 650) * (600 - i)")
loop(1, "-(600 - i)")
loop(1, "1000 % (600 - i)")
loop(1, "(i - 350) % 7 + 0.5")
loop(1, "(i * 1.5 - 350) % -7 - 1")
loop(4503599627369900, "x + 1")
loop(1, "math.floor(2 ^ (i / 11)) % 1000003 + 1")
