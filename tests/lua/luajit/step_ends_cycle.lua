-- Repeated steps of the collector report the end of a cycle; programs loop until they do.
-- flags: --luajit
-- oracle: luajit2
for _, size in ipairs { 0, 1, 100000 } do
  local steps = 0
  repeat steps = steps + 1 until collectgarbage("step", size) or steps == 20000
  print(size, steps < 20000)
end
