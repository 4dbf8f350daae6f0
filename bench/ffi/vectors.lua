-- oracle: luajit2
-- peers: luajit
-- Short-lived structs with a metatype.
local ffi = require "ffi"

local vector
vector = ffi.metatype("struct { double x, y, z; }", {
  __add = function(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end,
  __sub = function(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end,
  __mul = function(a, k) return vector(a.x * k, a.y * k, a.z * k) end,
  __index = { dot = function(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end },
})

local function orbit(steps, dt)
  local centre, position, velocity = vector(0.5, 0, 0), vector(2, 0, 0.25), vector(0, 0.75, 0)
  for _ = 1, steps do
    local offset = centre - position
    local square = offset:dot(offset)
    velocity = velocity + offset * (dt / (square * math.sqrt(square)))
    position = position + velocity * dt
  end
  return position
end

local position = orbit(10000000, 1e-5)
print(("%.5f %.5f %.5f"):format(position.x, position.y, position.z))
