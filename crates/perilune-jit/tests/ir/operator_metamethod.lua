-- An operator's metamethod is inlined.
local Money = { __add = function(a, b) return a.cents + b end }
local function f(money) return money + 1 end
for _ = 1, 12 do f(setmetatable({ cents = 5 }, Money)) end
return f
