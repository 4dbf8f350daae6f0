-- An inlined vararg function leaves no trace of its list.
local function second(...) return (select(2, ...)) + select("#", ...) end
local function caller(a, b) return 1 + second(a, b, nil) end
for _ = 1, 20 do caller(1, 2) end
return caller
