-- Scripts as editors save them, through `loadfile` and as the program's script.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local folder <close> = require "scratch" ()

local BOM = "\xEF\xBB\xBF"
local BODY = [=[
-- a comment
local long = [[
first
second]]
local escaped = "a\
b\z
   c"
--[[ a long
comment ]]
return long, escaped, debug.getinfo(1, "l").currentline, pcall(function() error("here") end)
]=]

local function utf16(text, order)
  return string.pack(order .. "I2", 0xFEFF) .. text:gsub(".", function(c) return string.pack(order .. "I2", c:byte()) end)
end

local function report(label, bytes)
  local chunk, message = loadfile(folder:write("script.lua", bytes))
  if chunk then matrix.print(label, pcall(chunk)) else matrix.print(label, nil, message) end
end

matrix.heading("starts by line ends")
for _, start in ipairs {"", BOM, "#!/usr/bin/env lua\n", BOM .. "#!lua\n", "# any text\n", BOM .. BOM, " #!lua\n", "\n#!lua\n", "\xEF\xBB", "#!lua\n" .. BOM} do
  for _, line_end in ipairs {"\n", "\r\n", "\r", "\n\r", "\r\r\n"} do
    report(matrix.show(start) .. " " .. matrix.show(line_end), ((start .. BODY):gsub("\n", line_end)))
  end
end

matrix.heading("encodings and ends")
local compiled = string.dump(load("return 'compiled\\r\\n'"))
for _, bytes in ipairs {
  "", BOM, "#", "#!lua", "#!lua\n", "return 1 -- no line end", "return 1\n\26", "return 1\n\0", "return\f1\v", "return '\0'",
  "return 'caf\xE9', #'caf\xE9' -- \xFF", "return 'caf\u{E9}', #'caf\u{E9}'", "caf\xE9 = 1", "caf\u{E9} = 1", "return\u{A0}1",
  "return \u{201C}quoted\u{201D}", "error('caf\xE9')", "return '\x95\x5C'", utf16("return 1\r\n", "<"), utf16("return 1\r\n", ">"),
  utf16("return 1", "<"):sub(3),
} do
  report(matrix.show(bytes), bytes)
end
report("compiled", compiled)
report("compiled after #!", "#!lua\n" .. compiled)
report("compiled after a BOM and #!", BOM .. "#!lua\r\n" .. compiled)

matrix.heading("the program")
local script = BOM .. "#!lua\r\nprint(arg[0], debug.getinfo(1, 'S').source, ...)\r\nerror('caf\xE9')\r\n"
-- On Windows an argument is UTF-8, where the reference has the code page, and no name may have a question mark.
local names = require("show").is_windows and {"caf\u{E9} \u{4E2D}", "it's a;"}
for _, name in ipairs(names or {"caf\u{E9} \u{4E2D}", "caf\xE9", "it's 100% a; ?", ("long"):rep(20)}) do
  folder:make_folder(name)
  folder:write(name .. "/m\u{E4}in.lua", script)
  folder:report {name .. "/m\u{E4}in.lua", name}
end
folder:write("caf\u{E9} \u{4E2D}/m\u{F6}d.lua", BOM .. "return ...\r\n")
folder:report {"-e", "print(require 'm\u{F6}d')", env = {"LUA_PATH=caf\u{E9} \u{4E2D}/?.lua"}}
folder:write("wide.lua", utf16("print(1)", "<"))
folder:report {"wide.lua"}
folder:report {"-", stdin = script}
