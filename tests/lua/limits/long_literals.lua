-- A pattern's literal text matches as a whole, however long it is.
-- stress: no
local digits = {}
for i = 1, 120000 do digits[i] = i end
local all = "<" .. table.concat(digits)
for _, length in ipairs { 1 << 18, (1 << 18) + 1, (1 << 19) + 2 } do
  local text = all:sub(1, length)
  local subject = text:sub(1, -2) .. "!" .. text .. "tail" .. text
  print(subject:find(text))
  print(subject:find("^" .. text), subject:find(text .. "?!"))
  print(subject:match(".-()" .. text .. "(%a+)"))
  print(select(2, subject:gsub(text, "")), (subject .. ")"):find(text .. ")"))
end
