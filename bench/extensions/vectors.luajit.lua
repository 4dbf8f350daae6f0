-- `math.vector3`, as a program on LuaJIT would make it.
local ffi = require "ffi"

local vector
local function dot(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end
vector = ffi.metatype("struct { float x, y, z; }", {
  __add = function(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end,
  __sub = function(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end,
  __mul = function(a, k) return vector(a.x * k, a.y * k, a.z * k) end,
  __index = {
    dot = dot,
    length = function(a) return math.sqrt(dot(a, a)) end,
    cross = function(a, b) return vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x) end,
  },
})

require "support.vector_workload"(vector)
