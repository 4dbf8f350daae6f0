-- A `goto` closes what it leaves, even if it skips declarations on its way to the end of a block.
-- oracle: none
-- 5.4.8 leaves the variables open; docs/compatibility.md has the details.

local function leave_closable()
  do
    do
      local _ <close> = setmetatable({}, {__close = function() print("closed") end})
      goto done
    end
    local skipped, too = print("not reached")
    ::done::
  end
  print("after")
end
leave_closable()

local readers = {}
for i = 1, 300 do
  if i > 0 then
    local captured = i * 2
    readers[i] = function() return captured end
    goto continue
  end
  local skipped = print("not reached")
  ::continue::
end
print(readers[1](), readers[2](), readers[300]())
