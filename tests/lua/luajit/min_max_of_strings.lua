-- math.max and math.min read numerals in strings, and give numbers.
-- flags: --luajit
-- oracle: luajit2
for i = 1, 2000 do
  local most, least = math.max("10", "9"), math.min("10", "9")
  local ok, mixed = pcall(math.max, 0, "12")
  if i == 1 or i == 2000 then print(most, least, type(most), ok, mixed) end
end
