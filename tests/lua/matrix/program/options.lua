-- The program's options, `arg`, environment variables and stdin. Each row gives the exit status,
-- stdout and stderr.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local folder <close> = require "scratch" ()

folder:write("args.lua", "for i = -6, #arg do if arg[i - 1] then io.write(i, '=', arg[i], ' ') end end print(select('#', ...), ...)")
folder:write("hello.lua", "print('hello', ...) return 'value'")
folder:write("mod-v2.lua", "return ...")
folder:write("-", "print('the file named -')")
folder:write("-e", "print('the file named -e')")
local HERE = "LUA_PATH=./?.lua"

local function report_all(title, commands)
  matrix.heading(title)
  for _, command in ipairs(commands) do folder:report(command) end
end

report_all("scripts and arguments", {
  {"args.lua"},
  {"args.lua", "a", "", "b c", "-e", "--", require("show").is_windows and "~" or "\xFF"},
  {"-W", "-e", "x = 1", "--", "args.lua", "a"},
  {"-e", "print(#arg, arg[1], arg[-1], ...)"},
  {"-e", "arg[1] = 'changed' arg[2] = 2", "hello.lua", "a"},
  {"-e", "arg = nil", "hello.lua"},
  {"missing.lua"},
  {"."},
  {""},
  {"--", "-"},
  {"--", "-e"},
})

report_all("stdin", {
  {stdin = "print(1, ...) print(#arg)"},
  {"-", "a", "b", stdin = "print(arg[0], ...)"},
  {"-", stdin = "error('x')"},
  {"-", stdin = "x x"},
  {stdin = "error('the status is still 0')"},
  {"-W", stdin = "warn('read')"},
  {"-e", "print(1)", stdin = "print('not read')"},
  {"-l", "hello", stdin = "print(hello)", env = {HERE}},
  {"-", stdin = string.dump(load("print('compiled')"), true)},
  {"-e", "print(io.read('n', 'l', 'L', 2, 'a'))", stdin = "1 rest\nline\r\n\0\255end"},
  {"-e", "for line in io.lines() do print(#line) end", stdin = "a\n\nbc"},
  {"-e", "print(io.read()) print(dofile())", stdin = "first\nreturn 1, 2"},
})

report_all("-e and -l", {
  {"-eprint(1)", "-e", "print(2)", "hello.lua"},
  {"-e", ""},
  {"-e", "return 1"},
  {"-e", "x x", "-e", "print('not run')"},
  {"-e", "error('x')", "hello.lua"},
  {"-lhello", "-l", "hello", "-e", "print(hello)", env = {HERE}},
  {"-l", "g=hello", "-e", "print(g, hello)", env = {HERE}},
  {"-l", "mod-v2", "-e", "print(mod)", env = {HERE}},
  {"-l", "g-x=mod-v2", "-e", "print(_G['g-x'])", env = {HERE}},
  {"-e", "function require(name) return name .. '!' end", "-l", "m", "-e", "print(m)"},
  {"-e", "warn('before')", "-W", "-e", "warn('after')"},
})

folder:write("init.lua", "print('init file', arg[0] == 'hello.lua', ...)")
report_all("environment", {
  {"hello.lua", env = {"LUA_INIT=print('init', arg[0], ...)"}},
  {"hello.lua", env = {"LUA_INIT=@init.lua"}},
  {"hello.lua", env = {"LUA_INIT=@missing.lua"}},
  {"hello.lua", env = {"LUA_INIT=error('x')"}},
  {"hello.lua", env = {"LUA_INIT=print(1)", "LUA_INIT_5_4=x x"}},
  {"hello.lua", env = {"LUA_INIT=print(1)", "LUA_INIT_5_4="}},
  {"-E", "hello.lua", env = {"LUA_INIT=print(1)"}},
  {"-E", "-e", "print(package.path == 'x', package.cpath == 'x', os.getenv 'LUA_PATH')", env = {"LUA_PATH=x", "LUA_CPATH=x"}},
  {"-e", "print(package.path, package.cpath)", env = {"LUA_PATH=a", "LUA_PATH_5_4=b", "LUA_CPATH=c", "LUA_CPATH_5_4="}},
})

matrix.heading("default paths")
for _, setting in ipairs {{"LUA_PATH", "path"}, {"LUA_CPATH", "cpath"}} do
  local program = "io.write(package." .. setting[2] .. ")"
  local _, default = folder:run {"-E", "-e", program}
  for _, value in ipairs {";;", "a;;", ";;b", "a;;b;;c", ";;;", ";"} do
    local _, path = folder:run {"-e", program, env = {setting[1] .. "=" .. value}}
    matrix.print(setting[1] .. "=" .. value, (path:gsub(default:gsub("%p", "%%%0"), "DEFAULT")))
  end
end

-- The usage text, the version line and the places searched for a module differ between runtimes.
matrix.heading("first lines")
for _, command in ipairs {{"-x"}, {"--x"}, {"-Ex"}, {"-Wx"}, {"-vx"}, {"-ix"}, {"-e"}, {"-l"}, {"-e", "-W"}, {"-eprint(1)", "-x"}, {"-lmissing"}} do
  local status, output, errors = folder:run(command)
  matrix.print(matrix.show(command), status, output, errors:match("^[^\n]*"))
end
for _, command in ipairs {{"-v", stdin = "print('not read')"}, {"-e", "print(1)", "-v", "hello.lua"}} do
  local status, output, errors = folder:run(command)
  matrix.print(matrix.show(command), status, (output:gsub("^[^\n]+", "VERSION")), errors)
end
