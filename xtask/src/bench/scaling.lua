-- Jobs whose cost should be in proportion to their size. With no arguments, lists the jobs and
-- their smaller sizes; with a name and a size, does that job and prints its result.

local function numbered(template, count)
  local parts = {}
  for i = 1, count do parts[i] = template:gsub("#", i) end
  return table.concat(parts)
end

local function count_keys(t)
  local count = 0
  for _ in pairs(t) do count = count + 1 end
  return count
end

local function fill_and_read(count, key_of)
  local t, sum = {}, 0
  for i = 1, count do t[key_of(i)] = i end
  for i = 1, count do sum = sum + t[key_of(i)] end
  return sum, count_keys(t)
end

-- Keys made of two blocks, chosen by the bits of their number. Where the blocks have one hash
-- under a polynomial, so have all the keys.
local function block_keys(zero, one)
  return function(count)
    return fill_and_read(count, function(i)
      local key = ""
      for bit = 0, 19 do key = key .. (i >> bit & 1 == 0 and zero or one) end
      return key
    end)
  end
end

local function padded_keys(before, after)
  before, after = ("k"):rep(before), ("k"):rep(after)
  return function(count) return fill_and_read(count, function(i) return ("%s%07d%s"):format(before, i, after) end) end
end

local jobs = {}
local function job(name, size, run) jobs[#jobs + 1] = {name = name, size = size, run = run} end

job("source: statements", 20000, function(n)
  return load("local x = 0 " .. numbered("x = x + # ", n) .. "return x")()
end)
job("source: constants", 20000, function(n) return #load("return {" .. numbered("'k#', #.5, ", n) .. "}")() end)
job("source: functions", 10000, function(n)
  return #load("local t = {} " .. numbered("t[#] = function(a) return a + # end ", n) .. "return t")()
end)
job("source: branches", 20000, function(n)
  return load("local x = ... " .. numbered("if x == # then x = x + 1 end ", n) .. "return x")(1)
end)
job("source: binary chunk", 20000, function(n)
  return type(load(string.dump(load("local f <close> " .. numbered("while f do f(#) end ", n)))))
end)
job("string: appending", 5000, function(n)
  local text = ""
  for _ = 1, n do text = text .. "word " end
  return #text
end)
job("string: gsub and gmatch", 200000, function(n)
  local text, count = ("some words, "):rep(n):gsub("%a+", "<%0>"), 0
  for _ in text:gmatch("%b<>") do count = count + 1 end
  return count
end)
job("string: scanning", 300000, function(n)
  local text, at, count = ("é word "):rep(n), 1, 0
  while at <= #text do at, count = text:find(" ", at, true) + 1, count + 1 end
  return count, utf8.len(text), #text:upper():reverse(), #("%q"):format(text)
end)
job("table: array", 1000000, function(n)
  local t = {}
  for i = 1, n do t[#t + 1] = i end
  for _ = 1, n // 2 do table.remove(t) end
  return #t
end)
job("table: sparse integers", 200000, function(n) return fill_and_read(n, function(i) return i * 1009 end) end)
job("table: floats", 200000, function(n) return fill_and_read(n, function(i) return i + 0.5 end) end)
job("table: objects", 200000, function(n)
  local objects = {}
  for i = 1, n do objects[i] = {i} end
  return fill_and_read(n, function(i) return objects[i] end)
end)
job("table: queue", 200000, function(n)
  local queue = {}
  for i = 1, 4 * n do queue[i], queue[i - n] = i, nil end
  return count_keys(queue)
end)
job("table: many shapes", 50000, function(n)
  local objects = {}
  for i = 1, n do objects[i] = setmetatable({["field" .. i] = i, x = 1}, {}) end
  return #objects
end)
job("table: weak keys", 100000, function(n)
  local weak, held = setmetatable({}, {__mode = "k"}), {}
  for i = 1, n do
    held[i] = {}
    weak[held[i]], weak[{}] = {held[i]}, i
  end
  collectgarbage()
  return count_keys(weak) >= #held
end)
job("coroutines", 20000, function(n)
  local all, sum = {}, 0
  for i = 1, n do all[i] = coroutine.wrap(function() while true do coroutine.yield({i}) end end) end
  for _ = 1, 5 do
    for i = 1, n do sum = sum + all[i]()[1] end
  end
  return sum
end)
job("steady: hot code loaded and dropped", 8000, function(n)
  local source, sum = "local t = {n# = 0} for i = 1, 3000 do t.n# = t.n# + i % # end return t.n#", 0
  for i = 1, n do sum = sum + load((source:gsub("#", i)))() end
  return sum
end)
job("keys: ordinary", 5000, block_keys("ab", "xy"))
job("keys: colliding under x31", 5000, block_keys("Aa", "BB"))
job("keys: colliding under x33", 5000, block_keys("Ez", "FY"))
job("keys: one short prefix", 20000, padded_keys(33, 0))
job("keys: one short suffix", 20000, padded_keys(0, 33))
job("keys: long, differing in the middle", 5000, padded_keys(150, 150))

for _, entry in ipairs(jobs) do
  if not arg[1] then print(entry.name, entry.size) end
  if arg[1] == entry.name then print(entry.run(math.tointeger(arg[2]))) end
end
