-- needs: lua-filesystem
require "support.debian"
local lfs = require "lfs"

local folder = os.tmpname()
print(os.remove(folder), lfs.mkdir(folder), lfs.attributes(folder, "mode"))
local file = assert(io.open(folder .. "/a file", "w"))
print(lfs.lock(file, "w"), lfs.unlock(file), file:write "12345":close())
print(pcall(lfs.lock, file, "w"))
print(lfs.touch(folder .. "/a file", 1, 2), lfs.attributes(folder .. "/a file").modification)
local names = {}
for name in lfs.dir(folder) do names[#names + 1] = name end
table.sort(names)
print(table.concat(names, "|"), lfs.attributes(folder .. "/a file", "size"))
print(os.remove(folder .. "/a file"), lfs.rmdir(folder), select(2, lfs.rmdir(folder)))
