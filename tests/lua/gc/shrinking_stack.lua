-- A collection shrinks the stack under a compiled loop, which must go on in the new one.
-- stress: no
local function deep(n) return n > 0 and 1 + deep(n - 1) or 0 end

local count, latest = 0, {}
local function counted() return count end
for round = 1, 6 do
  deep(20000)
  for i = 1, 100000 do
    latest[1] = {i, round}
    count = count + 1
  end
end
print(counted(), latest[1][1])
