-- peers: lua
-- A sandbox's count hook that fires every 10,000 instructions. LuaJIT is no peer: its compiled code ignores hooks.
local N = 13000000
local ticks, s, t = 0, 0, { 1, 2, 3, 4 }
local function f(i) return t[i % 4 + 1] + i % 7 end
debug.sethook(function() ticks = ticks + 1 end, "", 10000)
for i = 1, N / 2 do
  s = s + f(i)
end
debug.sethook()
print(s)
