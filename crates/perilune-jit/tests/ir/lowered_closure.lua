-- Making a closure and closing its upvalues become calls.
local function f(n)
  local get = function() return n end
  n = n + 1
  return get
end
for _ = 1, 12 do f(1) end
return f
