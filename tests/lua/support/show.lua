-- Values as text that is the same on every run and machine: no addresses, no sign on a NaN, and
-- table keys in sorted order. Showing a value never runs a metamethod.

local find, format, gsub, sub = string.find, string.format, string.gsub, string.sub
local concat, sort, mathtype = table.concat, table.sort, math.type
local next, type, rawget = next, type, rawget

local LONGEST_STRING = 1500
local DEEPEST_TABLE = 3

local show = {}
local names = setmetatable({}, {__mode = "k"})
local hidden = {}

local escapes = {['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\t"] = "\\t", ["\r"] = "\\r"}
for code = 0, 255 do
  local char = string.char(code)
  if code < 32 or code > 126 then escapes[char] = escapes[char] or format("\\x%02X", code) end
end

-- Shows `object` by name from now on.
function show.name(object, name)
  names[object] = name
  return object
end

-- Shows `text`, such as a temporary path, as `replacement` from now on.
function show.hide(text, replacement)
  hidden[#hidden + 1] = {pattern = gsub(text, "%p", "%%%0"), replacement = replacement}
end

show.digest = require(mathtype and "mixing" or "mixing_doubles").digest

local IS_WINDOWS = sub(package.config, 1, 1) == "\\"
show.is_windows = IS_WINDOWS

-- Only musl takes any name for that of a locale.
function show.is_musl()
  local own = os.setlocale(nil, "monetary")
  return os.setlocale("no_such_locale", "monetary") ~= nil and os.setlocale(own, "monetary") ~= nil
end

local function show_string(text)
  for i = 1, #hidden do text = gsub(text, hidden[i].pattern, hidden[i].replacement) end
  if IS_WINDOWS then text = gsub(text, "([:(] ?)0000%x%x%x%x%x%x%x%x%x%x%x%x", "%1ADDRESS") end
  if find(text, "0x", 1, true) then
    text = gsub(gsub(text, ": 0x%x%x%x%x+", ": ADDRESS"), "file %(0x%x+%)", "file (ADDRESS)")
    text = gsub(text, ": at 0x%x+", ": at ADDRESS")
  end
  if #text > LONGEST_STRING then
    return format("%s... (%d bytes, %s)", show_string(sub(text, 1, 60)), #text, show.digest(text))
  end
  return '"' .. gsub(text, '[^ !#-[^-~%]]', escapes) .. '"'
end

local function show_float(number, float_format)
  if number ~= number then return "nan" end
  local text = format(float_format or "%.17g", number)
  return find(text, "^-?%d+$") and text .. ".0" or text
end

local show_value

local function show_table(t, float_format, depth)
  if depth > DEEPEST_TABLE then return "{...}" end
  local items, fields = {}, {}
  while rawget(t, #items + 1) ~= nil do
    items[#items + 1] = show_value(rawget(t, #items + 1), float_format, depth + 1)
  end
  for key, value in next, t do
    if type(key) ~= "number" or key % 1 ~= 0 or key < 1 or key > #items then
      local plain = type(key) == "string" and find(key, "^[%a_][%w_]*$")
      local shown = plain and key or "[" .. show_value(key, float_format, depth + 1) .. "]"
      fields[#fields + 1] = shown .. "=" .. show_value(value, float_format, depth + 1)
    end
  end
  sort(fields)
  for i = 1, #fields do items[#items + 1] = fields[i] end
  return "{" .. concat(items, ",") .. "}"
end

function show_value(value, float_format, depth)
  local kind = type(value)
  if kind == "string" then return show_string(value) end
  if kind == "number" then
    if not mathtype then return value ~= value and "nan" or format(float_format or "%.17g", value) end
    return mathtype(value) == "integer" and format("%d", value) or show_float(value, float_format)
  end
  if kind == "cdata" then return show_string(tostring(value)) end
  if kind == "nil" then return "nil" end
  if kind == "boolean" then return value and "true" or "false" end
  return names[value] or kind == "table" and show_table(value, float_format, depth) or "<" .. kind .. ">"
end

function show.value(value) return show_value(value, nil, 1) end

-- The values of a `table.pack` list from index `first` on.
function show.list(list, first, float_format)
  local parts = {}
  for i = first or 1, list.n do parts[#parts + 1] = show_value(list[i], float_format, 1) end
  return concat(parts, ", ")
end

return show
