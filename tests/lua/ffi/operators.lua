-- oracle: luajit2
local ffi = require "ffi"
local show, try = require("support.show").show, require("support.show").try

ffi.cdef "enum sign { MINUS = -1, PLUS = 1 }; struct cell { int value; };"

local operands = {
  { "7", 7 }, { "-2.5", -2.5 }, { "nil" }, { "name", "PLUS" }, { "table", {} }, { "i64", ffi.new("int64_t", -7) },
  { "zero", ffi.new("int", 0) }, { "u32", ffi.new("uint32_t", 4000000000) }, { "u64", ffi.new("uint64_t", 3) },
  { "max", ffi.new("uint64_t") - 1 }, { "double", ffi.new("double", 2.5) }, { "enum", ffi.new("enum sign", -1) },
  { "int *", ffi.cast("int *", 64) }, { "const int *", ffi.cast("const int *", 32) }, { "NULL", ffi.new("void *") },
  { "struct", ffi.new("struct cell") },
}
local function result(operator, a, b)
  local ok, value = pcall(operator, a, b)
  if not ok then return "!" end
  return ffi.istype("int *", value) and "@" .. tostring(ffi.cast("uintptr_t", value)) or value
end
local operators = {}
for i, symbol in ipairs { "+", "-", "*", "/", "%", "^", "==", "<", "<=" } do
  operators[i] = load("local a, b = ... return a " .. symbol .. " b")
end
for _, a in ipairs(operands) do
  for _, b in ipairs(operands) do
    local has_cdata = type(a[2]) == "cdata" or type(b[2]) == "cdata"
    -- A negative float has no defined value as a uint64_t.
    local names = a[1] .. " " .. b[1]
    if has_cdata and not (names:find("-2.5", 1, true) and (names:find("u64") or names:find("max"))) then
      local results = {}
      for i, operator in ipairs(operators) do results[i] = result(operator, a[2], b[2]) end
      show(a[1], b[1], (table.unpack or unpack)(results))
    end
  end
end

local pointer, null, wide = ffi.cast("int *", 64), ffi.new("void *"), ffi.new("uint64_t", 5)
show(null == nil, nil == null, null ~= nil, pointer == nil, wide == 5, 5 ~= wide, wide == "5", wide == true, -wide)
show(not null, rawequal(null, nil), null == false, ffi.new("enum sign", 1) == "PLUS")
show(ffi.cast("const char *", "text") == "text", pointer == "text")
try("add", function() return pointer + pointer end)
try("order", function() return pointer < 1 end)
try("enum", function() return ffi.new("enum sign") < "ZERO" end)
try("length", function() return #pointer end)
try("concat", function() return "p" .. pointer end)
try("call", function() return pointer() end)
try("pairs", function() return pairs(pointer) end)

local function pivot(low, up, random)
  local quarter = (up - low) / 4
  return random % (quarter * 2) + (low + quarter)
end
show(pivot(ffi.new("uint64_t", 1), 1921, ffi.new("uint64_t") - 1921))
