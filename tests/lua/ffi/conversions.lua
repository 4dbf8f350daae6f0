-- oracle: luajit2
local ffi = require "ffi"
local show, try = require("support.show").show, require("support.show").try

ffi.cdef [[
  enum level { LOW = 1, HIGH = 200 };
  struct pair { int a, b; };
  int abs(int);
]]

local sources = {
  { "nil" }, { "true", true }, { "-129", -129 }, { "70000", 70000 }, { "2.75", 2.75 }, { "-0.5", -0.5 },
  { "name", "HIGH" }, { "text", "abc" }, { "list", { 3, 4 } }, { "int8", ffi.new("int8_t", -2) },
  { "uint32", ffi.new("uint32_t", 4000000000) }, { "uint64", ffi.new("uint64_t", 12) },
  { "float", ffi.new("float", 1.5) }, { "complex", ffi.new("complex", 2, 3) }, { "enum", ffi.new("enum level", 200) },
  { "void *", ffi.cast("void *", 64) }, { "const int *", ffi.cast("const int *", 128) },
  { "array", ffi.new("int[2]", 5, 6) }, { "struct", ffi.new("struct pair", 7, 8) }, { "function", ffi.C.abs },
}

local function describe(value)
  if ffi.istype("int[2]", value) then return value[0], value[1] end
  if ffi.istype("char[4]", value) then return value[0], value[1], value[3] end
  if ffi.istype("enum level", value) then return "enum", tonumber(value) end
  return value
end

for _, name in ipairs {
  "bool", "int8_t", "uint16_t", "int32_t", "int64_t", "float", "double", "complex float", "enum level", "void *",
  "int *", "const char *", "char *", "struct pair *", "int (*)(int)", "int[2]", "char[4]", "struct pair",
} do
  local cell = ffi.typeof("$[1]", ffi.typeof(name))
  for _, source in ipairs(sources) do
    try(name .. " = " .. source[1], function()
      local box = cell()
      box[0] = source[2]
      return describe(box[0])
    end)
  end
end

for _, name in ipairs { "bool", "uint8_t", "double", "char *" } do
  for i, source in ipairs(sources) do
    -- The low byte of an address differs from run to run.
    local is_address = name == "uint8_t" and (i > 17 or type(source[2]) == "string")
    if not is_address then
      try("(" .. name .. ") " .. source[1], function()
        local result = ffi.cast(name, source[2])
        return tonumber(result) or result
      end)
    end
  end
end

for _, source in ipairs(sources) do
  if type(source[2]) == "cdata" then show("tonumber", source[1], tonumber(source[2])) end
end
show((ffi.new("uint64_t") - 1), ffi.new("uint64_t", 2 ^ 63), tonumber((ffi.new("uint64_t") - 1)), ffi.new("int64_t", -5))
show(ffi.new("complex", 0.5, -2), ffi.new("complex", 1 / 0, 0 / 0), ffi.new("void *"), ffi.new("enum level", 1))
show(tonumber(ffi.cast("intptr_t", ffi.cast("int *", 4096) + 1)), ffi.string(ffi.cast("char *", "text")))
-- skip on static: it has no C function to call
