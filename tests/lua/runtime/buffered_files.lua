-- Reads and writes that stay within a stream's buffer mix with those that do not.
local name = os.tmpname()
local file = assert(io.open(name, "w+"))
for i = 1, 3000 do file:write(i, " ", ("x"):rep(i % 23), i % 50 == 0 and "\0\r\n\n" or "\n") end
file:write "last"
print(file:seek "cur", file:seek "set")
local formats, digest, turn = { "l", "L", 1, 0, 7, "n", "*l", 5000 }, 0, 0
repeat
  turn = turn + 1
  local value = file:read(formats[turn % (turn % 400 == 7 and 8 or 7) + 1])
  digest = (digest * 31 + #tostring(value) + file:seek "cur" % 97) % 1000003
until not file:read(0)
print(turn, digest, file:read(), file:read "a")
file:seek "set"
print(file:read(), file:write "over" == file, file:read(), file:seek "set", file:read "L", file:read "L")
file:close()

local count, length = 0, 0
for line in io.lines(name) do count, length = count + 1, length + #line end
for piece in io.lines(name, 10) do count, length = count + 1, length + #piece end
print(count, length)
local open = io.open(name)
local lines = open:lines()
lines()
open:close()
print(pcall(lines))
local reader = io.open(name)
print(reader:read() ~= nil, reader:write "x")
reader:close()

for _, mode in ipairs { "no", "line", "full" } do
  for _, is_late in ipairs { false, true } do
    local writer, watcher = io.open(name, "w"), io.open(name)
    if is_late then writer:write "first" end
    writer:setvbuf(mode)
    for _, piece in ipairs { "a", "b\n", "c" } do
      writer:write(piece)
      io.write(watcher:seek "end", " ")
    end
    print(writer:close(), watcher:close())
  end
end
os.remove(name)

-- A pattern that is tried once.
local subject = "key17=value; (key512)"
for _, pattern in ipairs { "key17=(%w+)", "key18=(%w+)", "keyx?17", "keyx*17", "keyx-17", "keyx+17", "^key", "^ey", "nokey[", "key[", "512)", "513)", "" } do
  print(pattern, select(2, pcall(string.match, subject, pattern .. "")), select(2, pcall(string.find, subject, pattern, 2)))
end
