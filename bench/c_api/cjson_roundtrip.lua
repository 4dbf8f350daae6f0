-- needs: lua-cjson
-- peers: lua
-- Encodes and decodes a list of nested records.
package.cpath = "/usr/lib/x86_64-linux-gnu/lua/5.4/?.so;/usr/lib/aarch64-linux-gnu/lua/5.4/?.so"
local cjson = require "cjson"

local orders = {}
for n = 1, 300 do
  local items = {}
  for item = 1, n % 5 + 1 do items[item] = { sku = "item-" .. n * item, count = item, gift = item % 2 == 0 } end
  orders[n] = {
    id = n,
    customer = { name = "Customer " .. n, email = "c" .. n .. "@example.org", tags = { "new", "retail" } },
    note = ('He wrote "fragile".\n'):rep(n % 4),
    items = items,
  }
end

local total = 0
for _ = 1, 300 do
  local text = cjson.encode(orders)
  orders = cjson.decode(text)
  total = total + #text + #orders[299].items
end
print(total)
