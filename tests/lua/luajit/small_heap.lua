-- After a whole collection, a small heap does not swell with the first garbage.
-- flags: --luajit
-- oracle: luajit2
collectgarbage()
local start, most = collectgarbage "count", 0
for i = 1, 5000 do
  garbage = { i }
  most = math.max(most, collectgarbage "count")
end
print(most < 5 * start)
