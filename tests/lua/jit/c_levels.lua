-- stress: no
-- Each kind of call that 5.4.8 makes on the C stack overflows it at the same depth, however it is compiled.
local function pure(x) return x + 1 end
local named = setmetatable({}, { __tostring = function() return "named" end })
local leaves = {
  function() local ok, value = pcall(pure, 1) return ok, value end,
  function() local text = tostring(named) return text end,
  function() local thread = coroutine.create(pure) return coroutine.resume(thread, 1), coroutine.status(thread) end,
}
for _, leaf in ipairs(leaves) do
  for _ = 1, 50000 do leaf() end
  local function descend(depth)
    if depth == 0 then return leaf() end
    return select(2, pcall(descend, depth - 1))
  end
  for depth = 194, 198 do print(depth, descend(depth)) end
end

-- A recursion through metamethods ends within a few calls of where it does in the interpreter.
local deepest
local function step(object, depth) deepest = depth return object[depth + 1] end
for _, handler in ipairs { step, function(object, depth) return (step(object, depth)) end } do
  local object = setmetatable({}, { __index = handler })
  for _ = 1, 300 do pcall(step, object, 1) end
  print(deepest > 190 and deepest < 205)
end
