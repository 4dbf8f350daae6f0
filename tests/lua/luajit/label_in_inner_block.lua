-- An inner loop may reuse the name of a label that stands earlier in the outer one.
-- flags: --luajit
-- oracle: luajit2
local chunk = loadstring [[
  local count = 0
  for i = 1, 3 do
    if i == 2 then goto skip end
    count = count + 10
    ::skip::
    for j = 1, 3 do
      if j == 2 then goto skip end
      count = count + 1
      ::skip::
    end
  end
  return count
]]
print(chunk and chunk())
