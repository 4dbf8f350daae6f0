-- Compiled copies, userdata as pointers, and tail calls of C, each with a late operand of another kind.
-- flags: --luajit
-- oracle: luajit2
local ffi = require "ffi"
ffi.cdef [[
  int memcmp(const void *, const void *, size_t);
  long ftell(void *);
]]

local bytes, words = ffi.new "char[16]", ffi.new("int[2]", 0x64636261, 0x68676665)
local function copy(to, from, length)
  bytes[0] = 63
  ffi.copy(to, from, length)
  return bytes[0]
end
local sum = 0
for i = 1, 300 do sum = sum + copy(bytes, i % 2 == 0 and "wxyz" or words, i % 4) end
print(sum, copy(bytes + 1, "12", 2.5), ffi.string(bytes), copy(bytes, nil, 0), copy(bytes, "q", 1LL))
print((pcall(copy, "constant", bytes, 1)), (pcall(copy, bytes, 1, 1)), (pcall(copy, bytes, "a", "b")))

local function address(userdata) return ffi.cast("uint8_t *", userdata) end
local proxy, file, buffer = newproxy(true), io.tmpfile(), require("string.buffer").new():put "text"
local first, same = address(proxy), 0
for _ = 1, 300 do same = same + (address(proxy) == first and 1 or 0) end
file:write "12345"
print(same, address(newproxy()) ~= first, tonumber(ffi.C.ftell(address(file))), address(buffer)[1], address(words)[2])

local text, printing = ffi.new "char[64]", require "support.printing"
local function format(...) return printing.snprintf(text, 64, "%g %g %s %s %s %s %s", ...) end
local length = 0
for i = 1, 300 do length = length + format(i, 0.5, "a", "b", "c", "d", "e") end
print(length, ffi.string(text))
-- skip on static: it has no C function to call
