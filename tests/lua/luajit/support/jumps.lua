-- The source of jumps.ljbc: objects that are made after a jump out of a block, or in a captured variable.
local found, made
for i = 1, 3 do
  if i == 3 then break end
  found = {}
end
for i = 1, 3 do
  if i == 3 then goto out end
  made = function() return i end
end
::out::
local list
function get() return list end
list = list or { "item" }
return type(found), made(), get()[1]
