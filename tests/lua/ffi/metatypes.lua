-- oracle: luajit2
local ffi = require "ffi"
local show, try = require("support.show").show, require("support.show").try

ffi.cdef [[
  typedef struct { double x, y; } vector;
  typedef struct { int id; } proxy;
  typedef struct handle handle;
  typedef struct { int id; } resource;
]]

local vector
local methods = { origin = "here" }
local meta = {
  __index = methods,
  __add = function(a, b) return vector(a.x + b.x, a.y + b.y) end,
  __mul = function(a, b) return type(a) == "number" and vector(a * b.x, a * b.y) or a.x * b.x + a.y * b.y end,
  __unm = function(a) return vector(-a.x, -a.y) end,
  __eq = function(a, b) return ffi.istype(vector, a) and ffi.istype(vector, b) and a.x == b.x and a.y == b.y end,
  __lt = function(a, b) return #a < #b end,
  __len = function(a) return math.sqrt(a * a) end,
  __call = function(a, ...) return a.x, ... end,
  __concat = function(a, b) return tostring(a) .. tostring(b) end,
  __tostring = function(a) return ("(%g, %g)"):format(a.x, a.y) end,
  __pairs = function(a) return next, { x = a.x }, nil end,
}
vector = ffi.metatype("vector", meta)
function methods.sum(a) return a.x + a.y end
function meta.__sub(a, b) return a + -b end

local a, array = vector(3, 4), ffi.new("vector[2]", { { 1, 2 }, { 3, 4 } })
show(a + a, 2 * a, a * a, -a, a - array[0], #a, a .. "!", 1 .. a, a(5, 6))
show(a == array[1], a == array[0], a == nil, a ~= 1, array[0] < a, a:sum(), array[0]:sum(), vector.origin)
show((array + 1):sum(), array + 1, (array + 1) + (array + 0), (array + 1) == (array + 1), (array + 1)(0))
for key, value in pairs(a) do show(key, value) end
try("missing", function() return a.z end)
try("store", function() a.z = 1 end)
try("divide", function() return a / 2 end)
try("twice", function() return (pcall(ffi.metatype, "vector", {})), (pcall(ffi.metatype, "int", {})) end)

local total = vector()
for i = 1, 300 do total = total + vector(i, 1) end
show(total)

local proxy = ffi.metatype("proxy", {
  __new = function(self, id) return ffi.new(self, id + 100) end,
  __index = function(self, key) return coroutine.yield(self.id, key) end,
  __newindex = function(self, key, value) self.id = coroutine.yield(key, value) end,
})
local resume = coroutine.wrap(function()
  local object = proxy(1)
  object[1] = object.name
  return object.id
end)
show(resume())
show(resume("answer"))
show(resume(9))

ffi.metatype("handle", { __index = { kind = function() return "opaque" end } })
show(ffi.cast("handle *", 8):kind())

local log = {}
local function flush()
  collectgarbage()
  collectgarbage()
  table.sort(log)
  show(table.concat(log, " "))
  log = {}
end
local resource = ffi.metatype("resource", { __gc = function(self) log[#log + 1] = "meta" .. self.id end })
local function litter()
  resource(1)
  ffi.gc(resource(2), nil)
  ffi.gc(resource(3), function(self) log[#log + 1] = "own" .. self.id end)
  ffi.gc(ffi.gc(ffi.new("int[1]"), error), function(self) log[#log + 1] = type(self) end)
  ffi.cast("resource *", ffi.new("resource[1]", { { 4 } }))
  return ffi.new("resource[1]", { { 5 } })[0].id
end
litter()
flush()
flush()
KEPT = ffi.gc(ffi.new("int[1]", 6), function(self) show("at exit", self[0]) end)
