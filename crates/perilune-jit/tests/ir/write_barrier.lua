-- Storing an object takes a barrier.
local function f(node, child) node.child = child end
for _ = 1, 12 do f({ child = false }, {}) end
return f
