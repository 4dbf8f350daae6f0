-- Allocation: many short-lived trees beside one that lives throughout.
local DEPTH = 14

local function build(depth)
  if depth == 0 then return {} end
  return { left = build(depth - 1), right = build(depth - 1) }
end

local function count(tree)
  if not tree.left then return 1 end
  return 1 + count(tree.left) + count(tree.right)
end

local lasting = build(DEPTH + 1)
for depth = 4, DEPTH, 2 do
  local nodes = 0
  for _ = 1, 2 ^ (DEPTH - depth + 5) do nodes = nodes + count(build(depth)) end
  print(depth, nodes)
end
print(count(lasting))
