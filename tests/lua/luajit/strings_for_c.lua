-- flags: --luajit
-- oracle: luajit2
-- A string is hashed, or moved out of a shared buffer, between two uses in compiled code.
local ffi = require "ffi"
ffi.cdef "size_t strlen(const char *);"
local strlen, set = ffi.C.strlen, { a = 1, [("y"):rep(50)] = 1 }
local function hashed(s)
  local length = strlen(s)
  set[s] = nil
  return tonumber(length)
end
local function moved(s)
  local first = s:byte(1)
  ffi.cast("const char *", s)
  return first + s:byte(2)
end
local sum = 0
for i = 1, 200 do
  local s = ("x"):rep(3000) .. "a"
  s = s .. "b"
  s = s .. "c"
  local longer = s .. "d"
  sum = sum + hashed(("x"):rep(50) .. i) + moved(s) + #longer
end
print(sum)
-- skip on static: it has no C function to call
