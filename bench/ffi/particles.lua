-- oracle: luajit2
-- peers: luajit
-- An array of structs, updated in place.
local ffi = require "ffi"

ffi.cdef "typedef struct { double x, y, vx, vy; int32_t bounces; } particle;"

local function step(particles, count, dt)
  for i = 0, count - 1 do
    local p = particles[i]
    p.vy = p.vy - 9.81 * dt
    p.x = p.x + p.vx * dt
    p.y = p.y + p.vy * dt
    if p.y < 0 then
      p.y, p.vy = -p.y, -p.vy
      p.bounces = p.bounces + 1
    end
  end
end

local COUNT = 10000
local particles = ffi.new("particle[?]", COUNT)
for i = 0, COUNT - 1 do particles[i] = { i, 1 + i % 50, i % 7, 0 } end
for _ = 1, 10000 do step(particles, COUNT, 0.01) end

local bounces, height = 0, 0
for i = 0, COUNT - 1 do bounces, height = bounces + particles[i].bounces, height + particles[i].y end
print(("%d %.3f"):format(bounces, height))
