-- A short string is compared by its address.
local function f(s) return s == "moon" end
for _ = 1, 12 do f("moon") f("sun") end
return f
