return function(vector)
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

  local function swarm(count, steps, dt)
    local bodies, axis, spread = {}, vector(0, 0.5, 1), 0
    for i = 1, count do bodies[i] = { position = vector(i % 17, i % 13, i % 7 + 1), velocity = vector(0, 0, 0) } end
    for _ = 1, steps do
      for i = 1, count do
        local body = bodies[i]
        local pull = axis:cross(body.position) - body.position * 0.5 - body.velocity * 2
        body.velocity = body.velocity + pull * dt
        body.position = body.position + body.velocity * dt
        spread = spread + body.position:length()
      end
    end
    return spread
  end

  local position = orbit(5000000, 0.001)
  print(string.format("%.5f %.5f %.5f %.2f", position.x, position.y, position.z, swarm(1000, 2000, 0.001)))
end
