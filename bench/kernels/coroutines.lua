-- Switching and creation: a pipeline of generators, a recursive walk that yields, and a scheduler of short tasks.
local wrap, yield = coroutine.wrap, coroutine.yield

local function numbers(limit)
  return wrap(function()
    for i = 1, limit do yield(i) end
  end)
end

local function without_multiples(source, factor)
  return wrap(function()
    for n in source do
      if n % factor ~= 0 then yield(n) end
    end
  end)
end

local stream, kept = numbers(1200000), 0
for _, factor in ipairs { 7, 5, 3 } do stream = without_multiples(stream, factor) end
for _ in stream do kept = kept + 1 end

local function walk(low, high)
  if low > high then return end
  local middle = math.floor((low + high) / 2)
  walk(low, middle - 1)
  yield(middle)
  walk(middle + 1, high)
end

local walked = 0
for n in wrap(function() walk(1, 1000000) end) do walked = (walked * 3 + n) % 1000003 end

local function task(steps)
  for step = 1, steps do yield(step) end
  return 0
end

local work = 0
for _ = 1, 2000 do
  local tasks = {}
  for i = 1, 100 do tasks[i] = coroutine.create(task) end
  while #tasks > 0 do
    local waiting = {}
    for i, thread in ipairs(tasks) do
      local _, done = coroutine.resume(thread, i % 5 + 1)
      work = work + done
      if coroutine.status(thread) == "suspended" then waiting[#waiting + 1] = thread end
    end
    tasks = waiting
  end
end
print(kept, walked, work)
