-- LuaJIT only: bit.* on 64-bit cdata, here xorshift64.
local N = 300000
local x, s = 88172645463325252ULL, 0
for _ = 1, N do
  x = bit.bxor(x, bit.lshift(x, 13))
  x = bit.bxor(x, bit.rshift(x, 7))
  x = bit.bxor(x, bit.lshift(x, 17))
  s = s + tonumber(bit.band(x, 255))
end
print(s)
