-- oracle: none
-- A static build says why it finds no symbol and no library. Constants and callbacks need neither.
local ffi = require "ffi"
ffi.cdef "int abs(int); enum { ANSWER = 42 };"

local function reason(problem) return problem:match "this is a static build.*" or "another reason" end
local found, result = pcall(function() return ffi.C.abs(-3) end)
print(found, found and result or reason(result))
print(reason(select(2, pcall(ffi.load, "no_such_library"))))
print(reason(select(2, package.loadlib("./no_such_library", "luaopen_it"))))
print(ffi.C.ANSWER, ffi.cast("int (*)(int)", function(n) return n + 1 end)(1))
