-- A coroutine that yields from inside pcall, as a server's handler does.
local N = 1400000
local function read() return coroutine.yield() end
local function handler() return read() + read() end
local s = 0
local co = coroutine.wrap(function()
  while true do
    local _, v = pcall(handler)
    s = s + v
  end
end)
co()
for i = 1, N * 2 do
  co(i % 7)
end
print(s)
