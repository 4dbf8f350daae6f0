-- 200000 coroutines can be suspended at the same time, each with its own state.
local COUNT = 200000

local function worker(id)
  local bonus = coroutine.yield(id)
  return id + bonus
end

local all, started = {}, 0
for id = 1, COUNT do
  all[id] = coroutine.create(worker)
  local _, value = coroutine.resume(all[id], id)
  started = started + value
end
collectgarbage()
print(#all, started, coroutine.status(all[1]), coroutine.status(all[COUNT]))

-- Finish one half in reverse order, close a quarter, and leave the rest suspended at exit.
local finished, closed = 0, 0
for id = COUNT, 1, -1 do
  if id % 2 == 0 then
    finished = finished + select(2, coroutine.resume(all[id], 1))
  elseif id % 4 == 1 and coroutine.close(all[id]) then
    closed = closed + 1
  end
end
print(finished, closed, coroutine.status(all[1]), coroutine.status(all[2]), coroutine.status(all[3]))
-- stress: no
