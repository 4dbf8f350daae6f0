-- oracle: luajit2
-- skip on macos, windows: `long double` is a `double` there, and Windows has its own `long` and bit fields
local ffi = require "ffi"
local show = require("support.show").show

ffi.cdef "struct flags { char tag; unsigned low : 3, high : 9; struct { short inner; }; };"

for _, name in ipairs { "long double", "struct flags", "struct { char c; long l; }" } do
  show(name, ffi.typeof(name), ffi.alignof(name), (ffi.sizeof(name)))
end
for _, field in ipairs { "tag", "low", "high", "inner", "missing" } do
  show(field, ffi.offsetof("struct flags", field))
end
show(ffi.os, ffi.abi "win", ffi.sizeof "wchar_t")
