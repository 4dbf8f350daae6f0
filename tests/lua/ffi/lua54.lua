-- oracle: none
-- What differs from LuaJIT: integers, the operators of Lua 5.4, and limits that are gone.
local ffi = require "ffi"

ffi.cdef [[
  long long llabs(long long);
  struct wide { uint64_t low : 40; int64_t high : 24; };
  struct __attribute__((packed)) tight { char c : 3; int64_t across : 64; };
  enum big { HUGE_VALUE = 1ULL << 40 };
  typedef struct { float x, y; } pair;
  typedef struct { int id; } guard;
]]

local cell = ffi.new("struct { int64_t i; uint64_t u; int n; double d; }", math.mininteger + 1, -1, 3, 3)
assert(math.type(cell.i) == "integer" and cell.i == math.mininteger + 1)
assert(math.type(cell.n) == "integer" and math.type(cell.d) == "float")
assert(type(cell.u) == "cdata" and tostring(cell.u) == "18446744073709551615ULL")
assert(ffi.C.llabs(-math.maxinteger) == math.maxinteger)
assert(tonumber(cell.u >> 1) == math.maxinteger and tonumber(cell.u) == 2.0 ^ 64)
assert(tostring(ffi.new("int64_t", 6) + 1) == "7LL" and math.type(tonumber(ffi.new("int64_t", 6))) == "integer")

local unsigned, signed = ffi.new("uint64_t", -8), ffi.new("int64_t", -8)
assert(tostring(unsigned >> 60) == "15ULL" and signed >> 1 == -4 and signed << 1 == -16)
assert(tostring((unsigned ~ 1) % 10) == "9ULL" and (signed ~ 1) % 10 == -7)
assert(tostring(~unsigned) == "7ULL" and tostring(unsigned & 0xff | 1) == "249ULL")
assert(tostring(unsigned // 2) == "9223372036854775804ULL" and signed // 3 == -2)
assert(signed >> ffi.new("uint64_t", 1) == -4, "the count does not make a shift unsigned")
assert(unsigned << 64 == 0 and signed >> 64 == -1 and unsigned >> -1 == unsigned << 1)

assert(("%d %x"):format(signed, unsigned) == "-8 fffffffffffffff8")

local buffer = ffi.new("char[64]")
require("support.printing").snprintf(buffer, 64, "%d %lld %g", 7, math.maxinteger, 7.0)
assert(ffi.string(buffer) == "7 9223372036854775807 7")

local wide, tight = ffi.new("struct wide", -1, -2), ffi.new("struct tight", 1, math.mininteger + 5)
assert(wide.low == (1 << 40) - 1 and wide.high == -2 and tight.c == 1 and tight.across == math.mininteger + 5)
assert(ffi.C.HUGE_VALUE == 1 << 40 and ffi.sizeof("enum big") == 8)

local swap = ffi.cast("pair (*)(pair)", function(pair) return { pair.y, pair.x } end)
assert(swap({ 1, 2 }).x == 2)

local callbacks, unary = {}, ffi.typeof("int (*)(int)")
for i = 1, 2000 do callbacks[i] = unary(function(n) return n + i end) end
for i, callback in ipairs(callbacks) do
  assert(callback(1) == i + 1)
  callback:free()
end

local closed
local guard = ffi.metatype("guard", { __close = function(self, problem) closed = self.id .. " " .. tostring(problem) end })
pcall(function()
  local _ <close> = guard(4)
  error("stop", 0)
end)
assert(closed == "4 stop")
print(select(2, pcall(function() local plain <close> = buffer end)):match(": (.*)"))
print(select(2, pcall(ffi.cdef, "struct bad { void field; };")))
print(select(2, pcall(string.rep, buffer)))
-- skip on static: it has no C function to call
