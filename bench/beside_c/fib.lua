-- oracle: luajit2
-- Recursive calls. The size suits C, and is too slow to record with 5.4.8.
local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end
print(fib(tonumber(arg[1] or 38)))
