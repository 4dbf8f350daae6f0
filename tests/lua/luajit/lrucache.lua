-- oracle: luajit2
-- flags: --luajit
-- needs: lua-resty-lrucache
-- stress: no
package.path = "/usr/share/lua/5.1/?.lua"
local now = 1000
ngx = { now = function() return now end }

for _, name in ipairs { "resty.lrucache", "resty.lrucache.pureffi" } do
  local cache, hits, sum, seed = assert(require(name).new(64)), 0, 0, 7
  for i = 1, 20000 do
    seed = seed * 16807 % 2147483647
    now = now + 0.01
    local key = "key" .. seed % 100
    local value, stale = cache:get(key)
    if value then
      hits, sum = hits + 1, sum + value
      if seed % 11 == 0 then cache:delete(key) end
    else
      sum = sum + (stale and 1 or 0)
      cache:set(key, i, seed % 3 == 0 and 0.5 or nil, i)
    end
  end
  print(name, hits, sum, cache:count(), cache:capacity(), table.concat(cache:get_keys(3), " "))
  cache:flush_all()
  print(cache:count(), cache:get "key1")
end
