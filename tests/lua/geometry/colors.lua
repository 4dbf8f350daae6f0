-- oracle: none
local color = math.color

local c = color.hex "012034"
assert(c:asRgba() == math.vector4(1 / 255, 32 / 255, 52 / 255, 1) and c:asRgb() == math.vector3(c.r, c.g, c.b) and c.a == 1)
assert(color.commaString "255, 0, 0" == color.rgb(1, 0, 0) and color.commaString " 0,0 ,255, 0" == color.rgba(0, 0, 1, 0))
assert(color.rgba(2, -1, math.huge, 0.5) == color.rgba(1, 0, 1, 0.5) and c.x == nil)
local unknown = color.rgb(0 / 0, 0, 1)
assert(unknown.r ~= unknown.r and unknown:asHex() == "0000ff")
for byte = 0, 255 do
  local text = ("%02x00%02x"):format(byte, 255 - byte)
  assert(color.hex(text:upper()):asHex() == text)
end
for _, text in ipairs { "", "12345", "1234567", "12345g", "+1+2+3", "#12345", "\xff\xff\xff\xff\xff\xff", 123456 } do
  assert(not pcall(color.hex, text), text)
end
for _, text in ipairs { "", "1,2", "1,2,3,4,5", "1,2,256", "1,2,-3", "1,,3", "1,2,3.5", "a,b,c" } do
  assert(not pcall(color.commaString, text), text)
end
assert(not pcall(color.rgb, 1, 1) and not pcall(color.rgb, 1, 1, 1, 1) and not pcall(color.rgba, 1, 1, 1, "1"))
print(color.rgba(1, 0.5, 0.25, 0))
