-- Outside the C locale strings compare through the C library, one piece between NULs at a time.
print(os.setlocale("C.UTF-8", "collate") or os.setlocale("en-US", "collate"))

local texts = {"", "a", "b", "a\0", "a\0a", "a\0b", "\0", "\0\0", "é", "z"}
for _, left in ipairs(texts) do
  local row = {}
  for _, right in ipairs(texts) do row[#row + 1] = (left < right and "<" or ".") .. (left <= right and "=" or ".") end
  print(table.concat(row, " "))
end
