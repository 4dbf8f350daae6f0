-- The usual ways to build text: appending, a list of pieces, format, and byte by byte.
local function appended(round)
  local text = ""
  for i = 1, 200 do text = text .. "item " .. (i + round) .. "; " end
  return text
end

local function joined(round)
  local pieces = {}
  for i = 1, 200 do
    pieces[#pieces + 1] = "<td>"
    pieces[#pieces + 1] = tostring(i * round)
    pieces[#pieces + 1] = "</td>"
  end
  return table.concat(pieces)
end

local function formatted(round)
  local lines = {}
  for i = 1, 100 do lines[i] = ("%5d %-8s %x"):format(i, ("ab"):rep(i % 4), i * round) end
  return table.concat(lines, "\n")
end

local function shifted(text)
  local letters = {}
  for i = 1, 500 do letters[i] = string.char((text:byte(i) + 13) % 128) end
  return table.concat(letters):upper():reverse()
end

local length, sum = 0, 0
for round = 1, 3500 do
  local first = appended(round)
  for _, text in ipairs { first, joined(round), formatted(round), shifted(first) } do
    length = length + #text
    sum = (sum * 131 + text:byte(round % #text + 1)) % 1000000007
  end
end
print(length, sum)
