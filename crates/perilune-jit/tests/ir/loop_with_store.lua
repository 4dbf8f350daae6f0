-- A field that the loop stores to is loaded in each turn, and one that it does not is hoisted.
local function f(p)
  while p.count < p.limit do p.count = p.count + 1 end
end
for _ = 1, 12 do f({ count = 0, limit = 3 }) end
return f
