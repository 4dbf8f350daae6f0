-- Globals and library functions are constants, and a division by a constant is a multiplication.
local function bucket(x) return math.floor(x) % 10 end
for _ = 1, 20 do bucket(12.5) end
return bucket
