package.path = "project/spec/../src/?.lua"
assert(require "used"(1) == 1)
require "vendor.library"
