-- A reader is asked for nothing past a syntax error, however long the tokens and comments before it are.
local long = ("x"):rep(700)
local starts = {
  "a = '" .. long .. "'",
  "a = '" .. ("\\65\\x41\\u{41}\\z \n \\\n\\'"):rep(40) .. "'",
  "a = '" .. long .. "\\q" .. long,
  "a = '" .. long .. "\\400" .. long,
  "a = '" .. long .. "\n" .. long,
  "a = [==[" .. long .. "]]]=]" .. long .. "]===]]==]",
  "a = " .. long,
  "--" .. long .. "\r\n",
  "--[=[" .. long .. "]]\n]=]",
  "--[=" .. long .. "\n",
  ("-- a line\n"):rep(100),
  (" \n"):rep(400) .. "a = 1.5e3",
  (" "):rep(400) .. "a = b[1]",
}
for _, start in ipairs(starts) do
  local source = start .. " ) " .. ("y "):rep(2000)
  for _, size in ipairs { 1, 7, 300 } do
    local at = 1
    local _, message = load(function()
      at = at + size
      return source:sub(at - size, at - 1)
    end)
    -- After a bad escape, 5.4.8 takes one byte that it does not need.
    local past = at - 1 - #start
    print(past < 0 and past < -400 or past, message:sub(1, 40))
  end
end
