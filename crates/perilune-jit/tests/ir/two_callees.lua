-- Two small callees are both inlined.
local function up(n) return n + 1 end
local function down(n) return n - 1 end
local function f(step) return step(5) * 2 end
for _ = 1, 12 do f(up) f(down) end
return f
