-- Two shifts that make a rotation are one instruction, on 32 bits too.
local function f(wide, word)
  word = word & 0xffffffff
  return (wide << 13 | wide >> 51) + ((word >> 7 | word << 25) & 0xffffffff)
end
for i = 1, 12 do f(i, i) end
return f
