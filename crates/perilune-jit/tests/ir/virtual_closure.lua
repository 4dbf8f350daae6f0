-- A closure that is only called is never made.
local function apply(action, value) return action(value) end
local function f(n)
  local total = 0
  apply(function(step) total = total + step * n end, 3)
  return total
end
for i = 1, 12 do f(i) end
return f
