-- A tail call that is not inlined moves the callee over the frame, and jumps.
local callees = {}
for i = 1, 9 do callees[i] = load("return " .. i) end
local function f(callee) return callee(1) end
for i = 1, 18 do f(callees[i % 9 + 1]) end
return f
