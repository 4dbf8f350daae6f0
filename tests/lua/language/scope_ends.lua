-- What the end of a block or a loop puts an end to.

-- A loop with no `break` closes its fourth value too, before the next statement.
local closing = setmetatable({}, {__close = function() print("closed") end})
for _ in next, {1}, nil, closing do print("body") end
print("after")

for _, source in ipairs {
  "do ::a:: end ::a::", "do ::a:: end goto a", "for _ = 1, 2 do ::a:: end do ::a:: end", "::a:: do ::a:: end",
  "if x then ::a:: else goto a end",
} do
  print(source, select(2, load(source, "=source")))
end
