-- Suites start children with arg[-1], or with the lowest arg.
local i = -1; while arg[i - 1] do i = i - 1 end
for _, lua in ipairs { arg[-1], arg[i] } do
  io.write(io.popen(lua .. ' -e "print(_VERSION)" 2>&1'):read "*a")
end
-- flags: --luajit
-- oracle: luajit2
-- skip on arm64, riscv64: they are tested under qemu, where a program cannot start its own file
