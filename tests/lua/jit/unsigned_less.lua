-- math.ult in a hot loop, with operands that turn negative, and then into floats and strings.
local count = 0
for i = 1, 30000 do
  local left = i < 20000 and i or -i
  local right = i < 29900 and 15000 or i < 29950 and -1.0 or "-29960"
  if math.ult(left, right) then count = count + 1 end
end
print(count, pcall(math.ult, 1, 1.5))
