-- Hot recursive functions go 150000 frames deep, also in a coroutine, and change type at the bottom.
local DEPTH = 150000

local function descend(n, bottom)
  if n == 0 then return bottom() end
  return 1 + descend(n - 1, bottom)
end
local function zero() return 0 end
for _ = 1, 3000 do descend(10, zero) end

print(descend(DEPTH, zero))
print(descend(DEPTH, function() return 0.5 end))
print(pcall(descend, DEPTH, function() return nil end))
print(pcall(descend, DEPTH, function() error("at the bottom") end))
print(descend(DEPTH, function() collectgarbage(); return 1 end))

local co = coroutine.wrap(function()
  local first = descend(DEPTH, function() return coroutine.yield("paused") end)
  return first, descend(DEPTH, zero)
end)
print(co())
collectgarbage()
print(descend(DEPTH, zero))
print(co(0.25))

-- Open upvalues and locals of outer frames survive the growth of the stack.
local function with_upvalue()
  local counter, label = 0, { "kept" }
  local depth = descend(DEPTH, function() counter = counter + 1; return 0 end)
  return depth, counter, label[1]
end
print(coroutine.wrap(with_upvalue)())

local list
for i = 1, DEPTH do list = { value = i, next = list } end
local function total(node) return node and node.value + total(node.next) or 0 end
print(total(list))
-- stress: no
