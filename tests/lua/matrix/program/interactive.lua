-- `warn`, `debug.debug` and the read-eval-print loop, which all speak on stderr.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local folder <close> = require "scratch" ()

matrix.heading("warn")
for program in ([[
warn("off at first")
warn("@on") warn("a") warn("b", "c", 1, 2.5) warn("")
warn("@on") warn("@off") warn("a") warn("@on") warn("b")
warn("@on") warn("@unknown") warn("@") warn("@off", "x") warn("x", "@off") warn("still on")
warn("@on", "x") warn("a")
warn("x", "@on") warn("a")
warn("@on\0x") warn("a\0b", "c\xFF\n")
warn("@on") print(pcall(warn)) print(pcall(warn, "a", {})) print(pcall(warn, nil)) print(select("#", warn("b")))
warn("@on") coroutine.wrap(warn)("from a coroutine")
warn("@on") setmetatable({}, {__gc = function() error("x") end}) collectgarbage()
warn("@on") setmetatable({}, {__gc = function() error({}) end}) collectgarbage()
warn("@on") setmetatable({}, {__gc = function() error(12) end}) collectgarbage()
warn("@on") setmetatable({}, {__gc = true}) collectgarbage()
warn("@on") coroutine.wrap(function() setmetatable({}, {__gc = coroutine.yield}) collectgarbage() end)()
setmetatable({}, {__gc = function() error("silent") end}) collectgarbage()
]]):gmatch("[^\n]+") do
  matrix.print(program, folder:run {"-e", program})
end

matrix.heading("debug.debug")
for _, input in ipairs {
  "", "cont\nrest\n", "print(1)\nx = 2\ncont\n", "cont", "cont \n", "cont\r\n", "\n\nprint(1)", "error('x')\nx x\nreturn 1\n",
  "error(setmetatable({}, {__tostring = function() return 'shown' end}))\nerror()\n", "print(hidden)\nprint(debug.traceback())\n",
  "x = 1" .. (" "):rep(244) .. "print('next piece')\n", "print(1)\0print(2)\n", "debug.debug()\ncont\nprint('outer')\ncont\n",
} do
  matrix.print(matrix.show(input), folder:run {"-e", "local hidden = 1 debug.debug() print(x, io.read('a'))", stdin = input})
end

-- Prompts and echo on stdout depend on the line editor, so results are sent to stderr.
local PRINT_TO_STDERR = [[function print(...)
  for i = 1, select("#", ...) do io.stderr:write(tostring((select(i, ...))), ";") end
  io.stderr:write("\n")
end]]

matrix.heading("-i")
for _, input in ipairs {
  "1 + 1\nnil, 'a'\nx = 3\nx\n=x * 2\nreturn\n\n", "local y = 1\ny\n", "function f()\nreturn 1,\n2\nend\nf()\nf();\n",
  "s = [[a\nb]]\ns\n", "1 +\n2\n", "x x\n'goes on'\n", "error('x')\n", "error({})\n", "do\nerror('line 2')\nend\n",
  "if true then\n", "'unfinished\n", "...\n", "print = nil\n1\n", "os.exit(3)\n1\n",
} do
  local status, _, errors = folder:run {"-e", PRINT_TO_STDERR, "-i", stdin = input}
  matrix.print(matrix.show(input), status, errors)
end
folder:write("script.lua", "x = ...")
local status, _, errors = folder:run {"-e", PRINT_TO_STDERR, "-i", "script.lua", "from the script", stdin = "x\n"}
matrix.print("after a script", status, errors)
