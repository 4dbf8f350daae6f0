-- oracle: luajit2
-- Float arithmetic on the fields of five bodies. The size suits C, and is too slow to record with 5.4.8.
local sqrt = math.sqrt
local function step(bs, n, dt)
  for i = 1, n do
    local a = bs[i]
    local x, y, z, vx, vy, vz, m = a.x, a.y, a.z, a.vx, a.vy, a.vz, a.m
    for j = i + 1, n do
      local b = bs[j]
      local dx, dy, dz = x - b.x, y - b.y, z - b.z
      local d = dx * dx + dy * dy + dz * dz
      local f = dt / (d * sqrt(d))
      local g, h = b.m * f, m * f
      vx, vy, vz = vx - dx * g, vy - dy * g, vz - dz * g
      b.vx, b.vy, b.vz = b.vx + dx * h, b.vy + dy * h, b.vz + dz * h
    end
    a.vx, a.vy, a.vz, a.x, a.y, a.z = vx, vy, vz, x + dt * vx, y + dt * vy, z + dt * vz
  end
end
local bs = {}
for i = 0, 4 do
  bs[i + 1] = {
    x = i * 5 + 0.5,
    y = 0.25,
    z = i * 0.125 + 0.5,
    vx = 0.01,
    vy = i > 0 and sqrt(8 / i) or 0.01,
    vz = 0.01,
    m = i > 0 and 0.001 or 40.5,
  }
end
for _ = 1, tonumber(arg[1] or 2000000) do
  step(bs, 5, 0.01)
end
print(("%.6f"):format(bs[2].x))
