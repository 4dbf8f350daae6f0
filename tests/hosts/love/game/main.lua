local function digest(data) -- Not love.data.hash, which in 11.4 gave other results from run to run.
  local text, sum = type(data) == "string" and data or data:getString(), 0
  for i = 1, #text do sum = (sum * 31 + text:byte(i)) % 2147483647 end
  return sum
end
local function part(name, f)
  local ok, err = pcall(f)
  if not ok then print(name, "FAILED", err) end
end

part("physics", function()
  local physics, contacts, bodies = love.physics, 0, {}
  local world = physics.newWorld(0, 300, false)
  physics.newFixture(physics.newBody(world), physics.newChainShape(true, 0, 0, 400, 0, 400, 600, 0, 600)):setUserData { mass = 0 }
  for i = 1, 150 do
    bodies[i] = physics.newBody(world, 20 + i % 15 * 24 + i % 7, 20 + math.floor(i / 15) * 30, "dynamic")
    physics.newFixture(bodies[i], physics.newCircleShape(8)):setUserData { mass = i }
  end
  local weight = 0
  world:setCallbacks(function() contacts = contacts + 1 end, nil, nil,
    function(a, b) weight = weight + a:getUserData().mass + b:getUserData().mass end)
  for _ = 1, 600 do world:update(1 / 60) end
  local x = 0
  for _, body in ipairs(bodies) do x = x + body:getX() end
  print("physics", contacts, weight, ("%.2f"):format(x))
  print("callback", pcall(world.queryBoundingBox, world, 0, 0, 400, 600, function() error("from Box2D", 0) end))
  world:destroy()
  print("destroyed", pcall(bodies[1].getX, bodies[1]))
end)

part("image", function()
  local image = love.image.newImageData(768, 768)
  image:mapPixel(function(x, y) return love.math.noise(x / 50, y / 50), x / 768, y / 768, 1 end)
  for y = 1, 766 do
    for x = 1, 766 do
      local r, g, b = image:getPixel(x, y)
      image:setPixel(x, y, (r + image:getPixel(x - 1, y) + image:getPixel(x, y - 1)) / 3, g, b, 1)
    end
  end
  print("image", digest(image), require("ffi").cast("uint8_t *", image:getFFIPointer())[4000])
end)

part("sound", function()
  local sound, random = love.sound.newSoundData(1000000, 44100, 16, 1), love.math.newRandomGenerator(42)
  for i = 0, 999999 do sound:setSample(i, i % 100 / 200 + random:random() / 4) end
  print("sound", digest(sound), random:random(1000))
end)

part("data", function()
  local utf8, t = require "utf8", {}
  for i = 1, 50000 do t[i] = love.data.pack("string", "<i4s1", i, utf8.char(0x400 + i % 200)) end
  local text = table.concat(t)
  print("data", digest(text), love.data.decompress("string", "lz4", love.data.compress("string", "lz4", text)) == text)
  print("buffer", digest(utf8.char(unpack((function() local c = {} for i = 1, 5000 do c[i] = 0x4000 + i end return c end)()))))
end)

part("objects", function()
  local sum = 0
  for i = 1, 200000 do sum = sum + love.math.newTransform(i, 1):translate(1, 2):transformPoint(3, 4) end
  collectgarbage()
  print("objects", sum)
end)

part("threads", function()
  local jobs, results, threads, sum = love.thread.newChannel(), love.thread.newChannel(), {}, 0
  for i = 1, 2 do
    threads[i] = love.thread.newThread [[
      local jobs, results = ...
      for _ = 1, 10 do
        local job, sum = jobs:demand(20), 0
        for i = 1, job.count do sum = (sum + i * job.step) % 1000003 end
        results:push { sum = sum }
      end
    ]]
    threads[i]:start(jobs, results)
  end
  for i = 1, 20 do jobs:push { count = 500000, step = i } end
  for _ = 1, 20 do sum = sum + results:demand(20).sum end
  for _, thread in ipairs(threads) do thread:wait() end
  print("threads", sum)
end)

part("errors", function()
  print("exception", pcall(love.image.newImageData, -1, -1))
  print("argument", pcall(function() love.math.newBezierCurve(0, 0, 1, 1):evaluate {} end))
end)

-- The main loop is a coroutine that C resumes, and it yields from inside xpcall.
local frames = 0
function love.update()
  frames = frames + 1
  if frames == 20 then print("frames", frames); love.event.quit() end
end
