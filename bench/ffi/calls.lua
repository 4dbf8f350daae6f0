-- oracle: luajit2
-- peers: luajit
-- Short C functions with integer, float and pointer arguments.
local ffi = require "ffi"

ffi.cdef [[
  int toupper(int);
  double ldexp(double, int);
  int memcmp(const void *, const void *, size_t);
  char *strchr(const char *, int);
]]
local C = ffi.C

local text = ffi.new("char[32]", "the quick brown fox")
local other = ffi.new("char[32]", "the quick brown dog")
local letters, scaled, ordered, found = 0, 0.0, 0, 0
for _ = 1, 200000 do
  for i = 0, 99 do
    letters = letters + C.toupper(i)
    scaled = scaled + C.ldexp(0.5, 3)
    if C.memcmp(text, other, 20) > 0 then ordered = ordered + 1 end
    if C.strchr(text, i) ~= nil then found = found + 1 end
  end
end
print(("%d %.0f %d %d"):format(letters, scaled, ordered, found))
