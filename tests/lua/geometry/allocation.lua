-- oracle: none
-- flags: -jon
-- stress: no
-- Vector arithmetic in a hot loop allocates nothing.
local jit, vector = require "jit", math.vector3

local function fly(steps)
  local position, velocity, gravity = vector(0, 0, 10), vector(1, 0, 0), math.immutableVector3(0, 0, -9.8)
  for _ = 1, steps do
    velocity = velocity + gravity * 0.01 - velocity:normalize() * (#velocity * 0.001)
    position = position + velocity * 0.01
    if position.z < 0 then
      position.z = 0
      velocity = velocity:emul(vector(1, 1, -1))
    end
  end
  return position
end

fly(100000)
local before = jit.gcstats().new_gcobj_calls
fly(100000)
print(not jit.status() or jit.gcstats().new_gcobj_calls - before < 1000)
