-- Open modes by file method and argument: results, errno values and what reaches the file.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local folder <close> = require "scratch" ()

local CONTENT = "12 0x1F\nsecond line\r\n\nlast"
local path = folder:path("file")

matrix.rows("mode strings", function(row)
  local modes = {"", "r b", "r\t", "r\0+", "\0r", "R", "rt", "re", "wx", "rw", "br", "+r", "rb+", "r++", "r+b+"}
  for _, parts in ipairs(matrix.product({"r", "w", "a"}, {"", "+"}, {"", "b", "bb"})) do modes[#modes + 1] = table.concat(parts) end
  for _, mode in ipairs(modes) do
    for _, exists in ipairs {true, false} do
      folder:write("file", CONTENT)
      if not exists then os.remove(path) end
      local ok, file, message, errno = pcall(io.open, path, mode)
      row(mode, exists, ok, file, message, errno)
      if io.type(file) then
        row(file:seek())
        row(file:read(2))
        row(file:seek("set", 1))
        row(file:write("XY"))
        row(file:flush(), file:seek("cur"), file:seek("end"), file:close(), folder:read("file"))
      end
    end
  end
end)

local arguments = matrix.list(nil, true, 0, 3, 100, 2.0, 1.5, "", "3", "a", "l", "L", "n", "*a", "*l", "all", "x", "*",
  "set", "cur", "end", "no", "line", "full", {})

for _, method in ipairs(matrix.words "read write seek lines flush setvbuf close") do
  local call = load(("local file, a = ... return 0, file:%s(a)"):format(method), "=call")
  matrix.rows(method, function(row)
    for _, mode in ipairs(matrix.words "r w a r+ w+ a+ closed") do
      for i = 1, arguments.n do
        folder:write("file", CONTENT)
        local file = assert(io.open(path, mode == "closed" and "r" or mode))
        if mode == "closed" then file:close() end
        local outcome = table.pack(pcall(call, file, arguments[i]))
        row(mode, arguments[i], table.unpack(outcome, 1, outcome.n))
        if type(outcome[3]) == "function" then row(pcall(outcome[3])) end
        if io.type(file) == "file" then row(file:flush(), file:seek(), file:close()) end
        row(folder:read("file"))
      end
    end
  end)
end

matrix.rows("seek by origin and offset", function(row)
  local file <close> = assert(io.open(folder:write("file", CONTENT)))
  for _, origin in ipairs {"set", "cur", "end", "cur\0x", "SET"} do
    for _, offset in ipairs {0, 1, 25, 26, 27, 1 << 32, -1, -5, -6, -26, -27, math.mininteger, 2.0, 1.5, "3", "x"} do
      file:seek("set", 5)
      row(origin, offset, pcall(file.seek, file, origin, offset))
      row(file:seek(), file:read(0), file:read(1))
    end
  end
end)

matrix.rows("pairs of read formats", function(row)
  local formats = {"n", "l", "L", "a", 0, 1, 4}
  for _, content in ipairs {"", "\n", "7", "7\n8", "x\n", "a\0b\n\255", "\r\n\r", " \n 1e1e", "\xEF\xBB\xBF1", CONTENT} do
    local file <close> = assert(io.open(folder:write("file", content)))
    for _, pair in ipairs(matrix.product(formats, formats)) do
      file:seek("set")
      row(content, pair, file:read(pair[1], pair[2]))
      row(file:read())
    end
  end
end)

matrix.rows("sizes around the buffers", function(row)
  for _, size in ipairs {1023, 1024, 1025, 4095, 4096, 4097, 8191, 8192, 8193, 70000} do
    local file <close> = assert(io.open(path, "w+"))
    local line = ("abcdefg"):rep(size // 7 + 1):sub(1, size)
    row(file:write(line, "\n", line, "\n", line):seek(), file:seek("set"))
    row(file:read("l") == line, file:read("L") == line .. "\n", file:read(size + 1) == line, file:read(0))
    row(file:seek("set", 1), #file:read("a"), file:read("a"))
  end
end)
