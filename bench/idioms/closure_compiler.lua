-- An expression compiled to a tree of closures.
local N = 2000000
local function num(n)
  return function() return n end
end
local function var(k)
  return function(e) return e[k] end
end
local function add(a, b)
  return function(e) return a(e) + b(e) end
end
local function mul(a, b)
  return function(e) return a(e) * b(e) end
end
local f = add(mul(var "x", add(var "y", num(3))), mul(add(var "x", num(1)), add(var "y", var "x")))
local e, s = { x = 0, y = 0 }, 0
for i = 1, N do
  e.x, e.y = i % 100, i % 7
  s = (s + f(e)) % 1000003
end
print(s)
