-- Suites start children with arg[-1], or with the lowest arg.
local i = -1; while arg[i - 1] do i = i - 1 end
for _, lua in ipairs { arg[-1], arg[i] } do
  io.write(io.popen("exec 2>&1; " .. lua .. " -e 'print(_VERSION)'"):read "*a")
end
-- flags: --luajit
-- oracle: luajit2
