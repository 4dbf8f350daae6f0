-- Before a call the registers go to the stack, and after it only their types are known.
local callees = {}
for i = 1, 9 do callees[i] = load("return " .. i) end
local function f(callee, n)
  local m = n + 1
  callee()
  return m + 1
end
for i = 1, 18 do f(callees[i % 9 + 1], i) end
return f
