-- `string.unpack` and `string.byte` read in place, with whole floats for positions too.
local data = ("\1\200\3\255\128\0\7 9"):rep(9)
for _, call in ipairs {
  "string.unpack('<I4', data, at)", "string.unpack('>I4i2', data, at)", "string.unpack('<bBxi2', data, at)",
  "string.unpack('>i8<I8', data, at)", "string.unpack('>I2b', data)", "string.unpack('<i3', data, at)",
  "data:byte(at, at + 2)", "(data:byte(at, 60))", "data:sub(at, at + 1):byte(1, -1)",
} do
  local read, digest, late = load("local data, at = ... local a, b, c = " .. call .. " return a, b, c", "=read"), 0, {}
  for at = 1, 60 do
    local a, b, c = read(data, at)
    digest = digest * 31 + a + (b or 1) * 7 + (c or 2)
  end
  for _, at in ipairs { 2.0, 0, -9, -200, 78, 81, 82, 83, 2.5, math.mininteger, math.maxinteger, "3" } do
    local ok, a, b, c = pcall(read, data, at)
    late[#late + 1] = ok and ("%s,%s,%s"):format(a, b, c) or a:match "%((.*)%)"
  end
  print(digest, table.concat(late, " "))
end
