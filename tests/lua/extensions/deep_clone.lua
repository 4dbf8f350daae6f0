-- oracle: none
-- stress: no
local clone = require "table.clone"

local key, shared = {}, setmetatable({ 1 }, {})
local original = { a = shared, b = shared, [key] = { 2 }, f = print }
original.self = original
local copy = clone(original, true)
assert(copy ~= original and copy.self == copy, "a cycle carries over")
assert(copy.a ~= shared and copy.a == copy.b and copy.a[1] == 1, "so does sharing")
assert(copy[key] ~= original[key] and copy[key][1] == 2, "keys stay as they are")
assert(getmetatable(copy.a) == nil and copy.f == print)
assert(clone(original, false).a == shared)

local chain
for i = 1, 200000 do chain = { next = chain, i } end
local node, twin, length = chain, clone(chain, true), 0
while node do
  assert(node ~= twin and node[1] == twin[1])
  node, twin, length = node.next, twin.next, length + 1
end
print(length)
