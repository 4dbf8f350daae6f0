-- The runtime marks and closes a variable that is to be closed.
local function f(resource)
  local _ <close> = resource
end
for _ = 1, 12 do f(setmetatable({}, { __close = function() end })) end
return f
