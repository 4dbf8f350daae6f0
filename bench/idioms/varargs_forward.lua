-- A helper that passes on ... for callers with differing numbers of values, as iterator and logging libraries do.
local N = 2700000
local function finish(ok, ...)
  if not ok then return nil end
  return ...
end
local function wrap(f)
  return function(...) return finish(true, f(...)) end
end
local fs = {}
for i, body in ipairs { "a", "a, 2", "a, 2, 3", "a + 1", "a + 2, 2" } do
  fs[i] = wrap((loadstring or load)("return function(a) return " .. body .. " end")())
end
local s = 0
for i = 1, N do
  s = (s + fs[i % 5 + 1](i) + fs[(i + 1) % 5 + 1](i, 2)) % 1000003
end
print(s)
