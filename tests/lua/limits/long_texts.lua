-- Functions that take a long text in parts, to look at their deadline, give what they give for a short one.
local function digest(...)
  local hash = 0
  for _, text in ipairs { ... } do
    text = tostring(text)
    for at = 1, #text do hash = (hash * 31 + text:byte(at)) % 1000000007 end
  end
  return hash
end

for shift = 0, 3 do
  local pad, count = ("x"):rep(shift), 70000
  local format = pad .. ("%%"):rep(count) .. "%d" .. ("y"):rep(count) .. "%5s%%"
  print("format", digest(format:format(shift, "z")))
  print("quote", digest(("%q"):format(pad .. ("\0011\n"):rep(count))))
  print("gsub", digest(("ab"):gsub("(.)", pad .. ("%1%%"):rep(count) .. ("%%"):rep(count))))
  print(pcall(string.gsub, "a", ".", pad .. ("%0"):rep(count) .. "%"))

  local text = pad .. ("\u{20AC}"):rep(count)
  print("utf8", utf8.len(text), utf8.offset(text, count), utf8.offset(text, -count), utf8.len(text .. "\x80"))
  local tail = pad .. "a" .. ("\x80"):rep(300) .. "b"
  print("continuations", utf8.offset(tail, 0, 300), utf8.offset(tail, shift + 2), utf8.codes(tail)(tail, shift + 1))

  local literal = pad .. ("abc"):rep(100)
  print("pattern", (literal .. "ccd"):match("(" .. literal:sub(1, 126 + shift) .. "?.*c+)d") == literal .. "cc")

  local zeros, spaces = ("0"):rep(count + shift), (" "):rep(2 * count + shift)
  print("numerals", tonumber(spaces .. "-" .. zeros .. "12" .. spaces), tonumber("1" .. zeros .. "e-" .. count),
    tonumber("0x1" .. zeros .. "f"), tonumber("." .. zeros .. "5e" .. count), tonumber(zeros .. "x"), tonumber(spaces))
  print("bases", tonumber(spaces .. "-" .. ("z"):rep(count) .. spaces, 36), tonumber("1" .. spaces .. "1", 2))
  print("pack", string.packsize("c" .. zeros .. "7" .. ("b"):rep(count)), #string.pack("i" .. zeros .. "3", 1))
  print("load", digest(load(spaces .. "return '" .. pad .. ("\\n"):rep(count) .. "', [[" .. ("]\n"):rep(count) .. "]], "
    .. zeros .. "1 --" .. zeros)()))
end

local window = 1 << 21
for _, length in ipairs { 1, 3, window // 2, window // 2 + 1, window + 5 } do
  local text = "y" .. ("x"):rep(length - 1)
  for _, before in ipairs { 0, window - 2, window, window + 1 } do
    local subject = ("x"):rep(before) .. text
    print("find", subject:find(text .. "x", 1, true), subject:find(text, 2, true), subject:find(text, 1, true))
  end
end
