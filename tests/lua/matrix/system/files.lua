-- Files as objects, the default streams, errors by the shape of a path, and pipes.
package.path = "../../support/?.lua"
local matrix = require "matrix"
local scratch <close> = require "scratch" ()

folder = scratch
text = folder:write("text", "one\ntwo\n3 4\n")
folder:make_folder("full/inner")

-- Windows renames no file that is open, as one is until it has been collected.
if require("show").is_windows then
  local rename = os.rename
  os.rename = function(...) return rename(select(2, collectgarbage(), ...)) end -- luacheck: ignore 122
end

function opened(mode, content) return assert(io.open(folder:write("work", content or "abcdef"), mode)) end

function drain(iterator)
  local rows = {}
  for first, second in iterator do rows[#rows + 1] = {first, second} end
  return rows
end

-- Runs `body` and puts the default streams back.
function redirected(body)
  local restore <close> = setmetatable({}, {__close = function() io.input(io.stdin) io.output(io.stdout) end})
  return body()
end

matrix.cases("handles", [[
local f = opened "r" return io.type(f), tostring(f), f:close(), io.type(f), tostring(f), io.type({}), io.type(nil)
local f = opened "r" f:close() f:close()
local f = opened "r" do local g <close> = f end return io.type(f)
local f <close> = opened "r" f:close() return 1
local f = opened "r" getmetatable(f).__gc(f) getmetatable(f).__gc(f) return io.type(f)
local f = opened "r" return io.close(f), io.type(f)
io.close(nil)
io.stdout.write(1)
io.stdout.read()
io.stdout.close(setmetatable({}, getmetatable(io.stdout)))
io.stdout:close()
io.stderr:close()
io.stdin:close()
io.close()
io.stdin:write("x")
io.stdin:read(0), io.stdin:read("a"), io.read(), io.read("n")
io.stdout.name = 1
local f <close> = opened "r" return f:write("") == f, f:write("x")
local f <close> = opened "r" return f:write(1)
local f <close> = opened "w" return f:read(0)
local f <close> = opened "w" return f:write() == f, pcall(f.write, f, "kept", {}), f:flush() == f, folder:read "work"
local f <close> = opened "w" f:write(1, " ", 1.0, " ", -0.0, " ", 1e100, " ", 2 ^ 63, " ", math.mininteger, "\0") f:flush() return folder:read "work"
local f <close> = opened "r" return f:read(-1)
local f <close> = opened "r" return f:read(math.maxinteger)
local f <close> = opened "r" return f:read(10, 1, "a")
local f <close> = opened "r" return f:read(1, "x")
local f <close> = opened "r" return f:read("n"), f:seek("set", 2), f:read(2)
local f <close> = opened "r+" f:read(1) f:write("X") f:seek("set") return f:read("a")
local f <close> = opened "a" f:seek("set") f:write("X") return f:seek()
local f <close> = opened "w+" f:seek("set", 3) f:write("X") f:seek("set") return f:read("a")
local f <close> = opened "r" f:read("a") local g <close> = io.open(folder:path "work", "a") g:write("more"):flush() return f:read("a")
local f <close> = io.tmpfile() return f:write("x"):seek("set"), f:read("a")
-- Only a second handle sees what is still in the buffer.
local f <close> = opened "w" f:write("a\nb") local held = folder:read "work" f:flush() return held, folder:read "work"
local f <close> = opened "w" f:setvbuf("no") f:write("a\nb") return folder:read "work"
local f <close> = opened "w" f:setvbuf("line") f:write("a\nb") return folder:read "work"
local f <close> = opened "w" f:setvbuf("full", 2000) f:write("a\nb") return folder:read "work"
local f <close> = opened "w" return f:setvbuf("full", "x")
opened "w":write("flushed by the collector") collectgarbage() return folder:read "work"
local f = io.open("/dev/full", "w") return f:write("x") == f, f:close()
local f <close> = io.open("/dev/full", "w") f:write("x") return f:flush()
local f <close> = io.open("/dev/full", "w") f:setvbuf("no") return f:write("x")
]], 3)

matrix.cases("lines", [[
drain(io.lines(text))
drain(io.lines(text, "L", 1))
drain(io.lines(text, 5))
io.lines(text)
local step, _, _, f = io.lines(text) drain(step) return io.type(f), pcall(step)
local step, _, _, f = io.lines(text) for _ in step, nil, nil, f do break end return io.type(f)
local f <close> = io.open(text) local step = f:lines() drain(step) return io.type(f), select("#", step()), select("#", f:lines())
local f = io.open(text) for _ in f:lines() do f:close() end
local step = io.lines(text, "a") return step(), step(), step()
for _ in io.lines(text, "x") do end
for _ in io.lines(text, "l", {}) do end
local f <close> = opened "w" for _ in f:lines() do end
io.lines(folder:path "missing")
io.lines({})
local t = {} for i = 1, 250 do t[i] = 0 end return select("#", io.lines(text, table.unpack(t))())
local t = {} for i = 1, 251 do t[i] = 0 end return io.lines(text, table.unpack(t))
]], 3)

matrix.cases("default streams", [[
io.input() == io.stdin, io.output() == io.stdout, io.input(nil) == io.stdin, io.write() == io.stdout, io.flush() == io.stdout
redirected(function() io.input(text) return io.read(), io.read("L", "n", "n", "n") end)
redirected(function() io.input(text) return drain(io.lines()), io.type(io.input()), select("#", io.lines()) end)
redirected(function() io.input(text) return drain(io.lines(nil, 6)) end)
redirected(function() io.input(text):close() return io.read() end)
redirected(function() io.input(text):close() return io.lines() end)
redirected(function() io.output(folder:path "out") io.write("a", 1):write("b") return io.close(), folder:read "out" end)
redirected(function() io.output(folder:path "out"):close() return io.write("a") end)
redirected(function() io.output(folder:path "out"):close() return io.flush() end)
redirected(function() io.output(folder:path "out"):close() return io.close() end)
redirected(function() io.output(folder:path "out") print("print ignores io.output") io.close() return folder:read "out" end)
io.input(folder:path "missing")
io.output(folder:path "missing/out")
io.input({})
io.write(nil)
local f = opened "r" f:close() return io.input(f)
]], 0)

matrix.cases("shapes of paths", [[
io.open("")
io.open(folder:path "missing")
io.open(folder:path "text/below")
io.open(folder:path "text/")
io.open(folder:path(("x"):rep(300)), "w")
io.open(folder:path "full", "w")
io.open(folder:path "full", "r+")
local f <close> = io.open(folder:path "full") return f:read("l")
local f <close> = io.open(folder:path "full") return f:read("a")
local f <close> = io.open(folder:path "full") return f:read(0)
for _ in io.lines(folder:path "full") do end
io.open(folder:path "missing\0text")
io.open(text .. "\0ignored"):read()
io.open(folder:path "caf\xE9 \u{4E2D}")
folder:write("caf\xE9 \u{4E2D}", "x") return folder:read "caf\xE9 \u{4E2D}", os.remove(folder:path "caf\xE9 \u{4E2D}")
os.remove("")
os.remove(folder:path "missing\0x")
os.remove(folder:path "full")
os.remove(folder:path "full/.")
os.remove(folder:path "text/below")
folder:make_folder "empty" return os.remove(folder:path "empty")
os.rename(folder:path "missing", folder:path "other")
os.rename(text, folder:path "full")
os.rename(folder:path "full", text)
os.rename(folder:path "full", folder:path "full/inner/deeper")
os.rename(text, text)
os.rename(folder:write("old", "new bytes"), folder:write("new", "")), folder:read "new", io.open(folder:path "old")
os.remove()
os.rename(text)
local name = os.tmpname() local f <close> = io.open(name) return f:read("a"), os.remove(name)
]], 1)

matrix.cases("commands", [[
os.execute(), os.execute(nil)
os.execute("")
os.execute("exit 3")
os.execute("exit 255")
os.execute("exit 256")
os.execute("kill -KILL $$")
os.execute("exit 4\0; exit 5")
os.execute("exec 2>/dev/null; ./no-such-program")
os.execute({})
io.popen("echo $0"):read("a")
local p = io.popen("printf 'a\\nb\\0c'") return io.type(p), p:read("l", "a", "a", 0), p:close()
local p = io.popen("exit 3") return p:read("a"), p:close()
io.popen("kill -KILL $$"):close()
io.close(io.popen("exit 1", "w"))
local p = io.popen("cat > " .. folder:path "piped", "w") p:write("a", 1) return p:close(), folder:read "piped"
local p <close> = io.popen("true") return p:seek("set")
local p <close> = io.popen("true") return p:write("x")
local p <close> = io.popen("true", "w") return p:read()
local p <close> = io.popen("echo 1; echo 2") return drain(p:lines("n"))
local f <close> = opened "w" f:write("popen flushes") return io.popen("cat " .. folder:path "work"):read("a")
io.popen("true", "rw")
io.popen("true", "rb")
io.popen("true", "")
io.popen()
os.getenv("TZ"), os.getenv("TZ\0x"), os.getenv(""), os.getenv("TZ=UTC"), os.getenv("NO_SUCH_VARIABLE")
os.setlocale(), os.setlocale("C"), os.setlocale(""), os.setlocale("POSIX", "numeric"), os.setlocale(nil, "time"), os.setlocale("no_SUCH")
os.setlocale("C", "colour")
math.type(os.clock()), math.type(os.time()), os.clock() <= os.clock()
]], 0)
