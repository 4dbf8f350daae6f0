-- load of many small chunks, each run once.
local N = 180000
local load, s = loadstring or load, 0
for i = 1, N do
  local source = "local a, b = ... ; local t = {x = a + "
    .. i
    .. ", y = b}; if t.x > 5 then return t.x * t.y end return 0"
  s = (s + load(source)(i, 2)) % 1000003
end
print(s)
