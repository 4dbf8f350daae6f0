local M = {}
function M.sign(x)
  if x > 0 then
    return 1
  elseif x < 0 then
    return -1
  else
    return 0
  end
end
local function never()
  print("never")
end
local function down(n)
  while n > 0 do
    n = n - 1
  end
end
for i = 0, 2 do
  M.sign(i)
end
assert(debug.gethook() == nil)
debug.sethook(down, "", 1e9)
down(5) debug.sethook()
if ... then
  os.exit(3)
  never()
end
