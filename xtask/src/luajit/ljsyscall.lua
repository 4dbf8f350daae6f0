-- Files and clocks through ljsyscall. It must print what it prints on LuaJIT.
local S = require "syscall"

assert(S.mkdir("folder", "rwxu"))
local file = assert(S.open("folder/file", "creat, rdwr", "rusr, wusr"))
print(file:write "hello, world", file:lseek(7, "set"), file:read(nil, 5))
local status = assert(file:stat())
print(status.size, status.isreg, status.isdir, status.nlink, assert(S.stat "folder").isdir)
assert(file:truncate(5))
assert(file:close())
assert(S.rename("folder/file", "folder/moved"))
assert(S.symlink("moved", "folder/link"))
print(S.readlink "folder/link", S.util.readfile "folder/link")
local names = S.util.dirtable("folder", true)
table.sort(names)
print(table.concat(names, " "))
local _, problem = S.open("folder/absent", "rdonly")
print(problem, problem.NOENT)
print(S.unlink "folder/link", S.unlink "folder/moved", S.rmdir "folder")

local before = assert(S.clock_gettime "monotonic")
assert(S.nanosleep(0.02))
print(S.clock_gettime("monotonic").time - before.time >= 0.02, math.abs(S.gettimeofday().time - os.time()) < 60)
print(math.abs(S.clock_gettime("realtime").sec - os.time()) < 60, S.clock_getres("monotonic").time < 1)
