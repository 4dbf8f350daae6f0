-- A chain may have 2000 handlers. The table after the last is looked into, but its own lack of a handler comes too late.
-- stress: no
local function chain(event, handlers, last)
  for _ = 1, handlers do last = setmetatable({}, { [event] = last }) end
  return last
end

for handlers = 1998, 2001 do
  for _, key in ipairs { "present", "absent" } do
    local last = { present = 1 }
    print(handlers, key, pcall(function() return chain("__index", handlers, last)[key] end))
    print(handlers, key, pcall(function() chain("__newindex", handlers, last)[key] = 2 end))
    print(last.present, last.absent)
  end
end
