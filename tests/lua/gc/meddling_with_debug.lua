-- Whatever `debug` does to the locals and upvalues of running functions, the state survives it.
-- oracle: none
local random, rep, setupvalue = math.random, string.rep, debug.setupvalue
local running, wrap, yield = coroutine.running, coroutine.wrap, coroutine.yield
math.randomseed(1)

local threads = setmetatable({}, { __mode = "k" })

local function junk()
  return (select(random(9), nil, random(-3, 9), {}, rep("j", random(99)), 1.5, function() end, true, 1 << 62, running()))
end

local function meddle()
  local thread, is_main = running()
  if is_main then
    return junk()
  end
  thread = random(3) == 1 and next(threads) or thread
  local level, action = random(thread == running() and 2 or 0, 4), random(10)
  local info = debug.getinfo(thread, level, "fS")
  if action >= 8 or not info or info.func == meddle then
    pcall(yield, junk())
  elseif action <= 3 then
    debug.setlocal(thread, level, random(-2, 7), junk())
  elseif action == 4 and info.what == "C" and info.func ~= random then
    setupvalue(info.func, random(3), junk())
  elseif action == 5 then
    debug.traceback(thread)
  else
    pcall(action == 6 and coroutine.close or coroutine.resume, thread, junk())
  end
  thread, info = nil, nil
  wrap(collectgarbage)(random(2) == 1 and "step" or "collect")
  if random(25) == 1 then
    error(junk())
  end
  return junk()
end

local metatable = {}
for event in ("index newindex add concat len eq lt le call close tostring pairs gc unm"):gmatch("%a+") do
  metatable["__" .. event] = meddle
end

local function object()
  return setmetatable({}, metatable)
end

local jobs = {
  function() table.sort({ {}, {}, {}, {}, {}, {} }, meddle) end,
  function() return rep("ab", 21):gsub("(a)(b)", meddle) end,
  function() return table.concat(object(), rep("-", 50), 1, 3) end,
  function() return table.move(object(), 1, 3, 2, object()) end,
  function() return table.unpack(object(), 1, 5) end,
  function() return rep("%s ", 3):format(object(), object(), object()) end,
  function() return load(meddle, rep("n", 60), "t", {}) end,
  function() return os.time(object()) end,
  function(...)
    local a <close>, b = object(), object()
    return a .. b .. "x", a + 1, -a, a == b, a < b, a(1, 2), a.x, ...
  end,
  function()
    for _ = 1, 2 do
      for _ in ipairs { meddle(), 2 } do meddle() end
    end
  end,
  function() xpcall(function() local _ <close> = object() error(object()) end, meddle) end,
  function()
    local resume
    resume = wrap(function()
      setupvalue(resume, 1, nil)
      meddle()
      meddle()
    end)
    resume()
  end,
}

for round = 1, 360 do
  local thread = coroutine.create(jobs[round % #jobs + 1])
  threads[thread] = true
  -- A loop whose state was changed may never end.
  debug.sethook(thread, error, "", 20000)
  for _ = 1, 5 do
    coroutine.resume(thread, junk(), junk())
  end
  coroutine.close(thread)
end
print("survived")
