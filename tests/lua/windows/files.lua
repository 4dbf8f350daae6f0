-- What `io`, `os` and `package` do only on Windows.
-- skip on linux, macos: it is about Windows

local name = os.tmpname()
print(io.open(name) == nil, name:find "^%a:\\" ~= nil)
assert(io.open(name, "w")):write("one\ntwo\n"):close()
for _, mode in ipairs { "r", "rb" } do
  local file = assert(io.open(name, mode))
  print(mode, #file:read "a", file:seek "end")
  file:close()
end
local held = assert(io.open(name))
print(select(3, os.remove(name)), select(2, os.rename(name, name .. "x")))
print(held:seek("set", 1 << 33), held:seek("set", -1))
held:close()
print(os.remove(name), select(3, os.remove(name)))
print(io.open ".")
print(loadfile ".")
print(io.open "a?b")
print(io.open "")

print(os.execute "exit 3")
print(os.execute "exit 0")
print(os.execute())
for _, mode in ipairs { "r", "rb", "rt" } do
  local pipe = assert(io.popen("echo hi& exit 2", mode))
  print(("%q"):format(pipe:read "a"), pipe:close())
end
print(pcall(io.popen, "echo", "r+"))

print(os.date("!%Y-%m-%d %#d %#m %H:%M:%S %j %%", 86400 * 40))
for _, format in ipairs { "%F", "%e", "%Ec", "%Oy", "%#a", "%#" } do print(pcall(os.date, format, 0)) end
print(pcall(os.date, "%Y", -1e6))
print(pcall(os.date, "%Y", 1 << 40))
print(pcall(os.time, { year = 1900, month = 1, day = 1 }))
print(os.setlocale "no such locale", os.setlocale())

print(package.config)
print(package.searchpath("a.b", "?.lua;x\\?\\init.lua"))
print(select(3, package.loadlib("absent.dll", "f")), select(3, package.loadlib("kernel32.dll", "absent")))

print(tostring(0 / 0), tostring(-(0 / 0)), 0 / 0 .. "", ("%f %5.1f"):format(0 / 0, math.huge))
io.write(0 / 0, "\n")
print(string.packsize "l", ("%p"):format(nil), tostring({}):find "^table: %x+$", #tostring(print):match "%x+$")
print(("%a %a %a %A"):format(1, 0.1, 0, 2.5))
