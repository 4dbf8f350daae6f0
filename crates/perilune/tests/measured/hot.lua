-- Three known hot spots: a line of a function with no loop, a leaf native, and the collector.
local function heavy(x)
  local a = x + 1
  a = a * 3 % 7 + a * 5 % 11 + a * 7 % 13 + a * 9 % 17 + a * 11 % 19 + a * 13 % 23 + a * 15 % 29 + a * 17 % 31
    + a * 19 % 37 + a * 21 % 41 + a * 23 % 43 + a * 25 % 47 + a * 27 % 53 + a * 29 % 59 + a * 31 % 61 + a * 33 % 67
  return a
end

local function light(x)
  return x
end

local text, live = ("x"):rep(5000), {}
local jobs = {}

function jobs.arithmetic()
  local sum = 0
  for i = 1, 20000 do
    sum = sum + heavy(i) + light(i)
  end
  return sum
end

jobs["<library> & ;\n"] = function()
  for _ = 1, 100 do
    text:find("%d%d")
  end
end

function jobs.collector()
  for i = #live + 1, 50000 do
    live[i] = {}
  end
  collectgarbage()
end

local job = ...
while os.clock() < 0.5 do
  if job == "library" then
    jobs["<library> & ;\n"]()
  else
    jobs[job]()
  end
end
