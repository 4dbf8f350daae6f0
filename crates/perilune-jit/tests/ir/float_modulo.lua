-- A remainder of floats needs no call where the quotient is small enough to be exact.
local function f(x) return x % 360.0 end
for i = 1, 12 do f(i * 100.5) end
return f
