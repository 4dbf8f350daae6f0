-- Prints results so that LuaJIT and Lua 5.4 agree: an int64_t is a box in one, and an integer in the other.
local function text(value)
  if type(value) == "number" then
    if value ~= value then return "nan" end
    if math.type and math.type(value) == "integer" then return tostring(value) end
    return string.format(value % 1 == 0 and "%.0f" or "%.14g", value)
  end
  local plain = tostring(value):gsub("^[^:]*:%d+: ", ""):gsub("0x%x+", "ADDRESS"):gsub("^(%-?%d+)LL$", "%1")
  -- Which of the two is called plain `char` depends on the processor.
  plain = plain:gsub("'signed char'", "'char'"):gsub("'unsigned char'", "'char'")
  return (plain:gsub("(struct) %d+", "%1 N"):gsub("(union) %d+", "%1 N"):gsub("(enum) %d+", "%1 N"))
end

local function show(...)
  local parts = {}
  for i = 1, select("#", ...) do parts[i] = text((select(i, ...))) end
  print(table.concat(parts, "  "))
end

local function try(label, action, ...)
  show(label, select(2, pcall(action, ...)))
end

return { show = show, try = try }
