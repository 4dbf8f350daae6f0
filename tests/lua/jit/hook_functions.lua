-- A hook's own function runs unhooked, and is compiled. It still sees its hook, and may change it or fail.
local function three() return 1, 2, 3 end
local function work(turns)
  local sum = 0
  for _ = 1, turns do
    local list = { 0, three() }
    sum = sum + #list
  end
  return sum
end

for _, mask in ipairs { "l", "cr", "crl" } do
  for _, ending in ipairs { "none", "error", "caught", "remove", "replace", "spawn" } do
    local events, lines, seen = 0, 0, nil
    local function other() lines = lines + 1000 end
    local function hook(_, line)
      events, lines = events + 1, lines + (line or 0)
      if events ~= 900 then return end
      seen = select(2, debug.gethook())
      if ending == "error" then error("from the hook", 0) end
      if ending == "caught" then pcall(error) end
      if ending == "remove" then debug.sethook() end
      if ending == "replace" then debug.sethook(other, "l", 50) end
      if ending == "spawn" then seen = select(2, debug.gethook(coroutine.create(three))) end
    end
    debug.sethook(hook, mask)
    local ok, result = pcall(work, 500)
    work(3)
    debug.sethook()
    print(mask, ending, ok, result, events, lines, seen)
  end
end

local thread = coroutine.create(function()
  local _ <close> = setmetatable({}, { __close = function() print "closed" end })
  work(1)
end)
debug.sethook(thread, function(_, line) print(line) assert(line > 10, "stop") end, "l")
print(coroutine.resume(thread))
print(coroutine.close(thread))
