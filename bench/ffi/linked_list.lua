-- oracle: luajit2
-- peers: luajit
-- Pointers as values: a move-to-front list, and 64-bit unsigned arithmetic to choose its nodes.
local ffi = require "ffi"

ffi.cdef "typedef struct node { struct node *previous, *next; int32_t key; } node;"

local COUNT = 1000
local nodes = ffi.new("node[?]", COUNT + 1)
for i = 0, COUNT do
  nodes[i].key, nodes[i].previous, nodes[i].next = i, nodes + (i + COUNT) % (COUNT + 1), nodes + (i + 1) % (COUNT + 1)
end

local function move_to_front(head, node)
  node.previous.next, node.next.previous = node.next, node.previous
  node.previous, node.next = head, head.next
  head.next.previous = node
  head.next = node
end

local head, state, sum = nodes + 0, ffi.new("uint64_t", 1), 0
for _ = 1, 20000000 do
  state = state * 1103515245 + 12345
  move_to_front(head, nodes + 1 + tonumber(state / 65536 % COUNT))
  sum = sum + head.previous.key
end
print(("%d"):format(sum), state)
