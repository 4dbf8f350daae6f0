-- oracle: luajit2
-- flags: --luajit
local ffi = require "ffi"

local operands = { 0x123456789abcdef0LL, -2LL, 0xfedcba9876543210ULL, ffi.new("int", -7), ffi.new("uint32_t", 2 ^ 32 - 1) }
for _, x in ipairs(operands) do
  print(bit.tobit(x), bit.bnot(x), bit.bswap(x), bit.tohex(x), bit.tohex(x, -20), bit.tohex(x, 4LL))
  print(bit.band(x, 0xffff), bit.bor(2 ^ 40, x), bit.bxor(x, 1ULL, 3), bit.band(x))
  for _, name in ipairs { "lshift", "rshift", "arshift", "rol", "ror" } do
    print(name, bit[name](x, 4), bit[name](x, 68), bit[name](x, 63LL), bit[name](-256, x))
  end
end
