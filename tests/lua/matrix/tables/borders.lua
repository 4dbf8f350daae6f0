-- The first `#` of a table with holes, by the way the table was built. Later ones may be any
-- border, so each table is measured once.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local function each_subset(largest, body)
  for size = 1, largest do
    for mask = 0, (1 << size) - 1 do
      local present = {}
      for i = 1, size do present[i] = mask >> (i - 1) & 1 == 1 and i or nil end
      body(size, mask, present)
    end
  end
end

local builders = {}
local function builder(name, build) builders[#builders + 1] = {name = name, build = build} end

builder("rising stores", function(size, present)
  local t = {}
  for i = 1, size do t[i] = present[i] end
  return t
end)
builder("falling stores", function(size, present)
  local t = {}
  for i = size, 1, -1 do t[i] = present[i] end
  return t
end)
builder("even keys first", function(size, present)
  local t = {}
  for i = 2, size, 2 do rawset(t, i, present[i]) end
  for i = 1, size, 2 do t[i + 0.0] = present[i] end
  return t
end)
builder("filled, then holed", function(size, present)
  local t = {}
  for i = 1, size do t[i] = i end
  for i = 1, size do t[i] = present[i] end
  return t
end)
builder("beside fields", function(size, present)
  local t = {x = 1, y = 2, z = 3}
  for i = 1, size do t[i] = present[i] end
  return t
end)
builder("between new fields", function(size, present)
  local t = {}
  for i = 1, size do t[i], t["field" .. i] = present[i], i % 3 ~= 0 or nil end
  return t
end)
builder("constructor of a call", function(size, present) return {table.unpack(present, 1, size)} end)
builder("constructor of varargs", function(size, present) return (function(...) return {0, ...} end)(table.unpack(present, 1, size)) end)
builder("table.pack", function(size, present) return table.pack(table.unpack(present, 1, size)) end)
builder("table.move", function(size, present) return table.move(present, 1, size, 1, {}) end)
builder("constructor, then stores", function(size, present)
  local t = {nil, nil, 3}
  for i = size, 1, -1 do t[i] = present[i] end
  return t
end)

for _, entry in ipairs(builders) do
  matrix.rows(entry.name, function(row)
    each_subset(10, function(size, mask, present) row(size, mask, #entry.build(size, present)) end)
  end)
end

matrix.rows("literal constructors", function(row)
  each_subset(8, function(size, _, present)
    local listed, keyed = {}, {}
    for i = 1, size do listed[i], keyed[i] = tostring(present[i]), ("[%d] = %s"):format(i, present[i]) end
    listed, keyed = table.concat(listed, ", "), table.concat(keyed, ", ")
    local source = ("return #{%s}, (...) {%s}, rawlen {%s, [%d] = 0}"):format(listed, keyed, listed, size + 1)
    row(listed, load(source)(matrix.far_length))
  end)
end)

matrix.rows("one or two holes in longer sequences", function(row)
  for _, size in ipairs {15, 16, 17, 31, 32, 33, 50, 64} do
    for first = 1, size do
      for second = first, size, size // 12 do
        local grown = matrix.range(1, size)
        local exact = {table.unpack(grown)}
        grown[first], grown[second], exact[first], exact[second] = nil
        row(size, first, second, #grown, #exact)
      end
    end
  end
end)

matrix.cases("hot sites and far keys", [[
local t = {1, nil, 3} return #t
local t = {1, 2, 3, 4} t[2], t[4] = nil return #t
local t = {} t[1], t[2], t[4] = 1, 2, 4 return #t
local t = {} for i = 1, 5 do t[i] = i end t[8] = 8 return #t
local t = {} t[1] = 1 t[2] = 2 t[4] = 4 t.x = 1 t[6] = 6 return #t
local t = {} t[2] = 2 t[3] = 3 t[4] = 4 t[6] = 6 t[7] = 7 return #t
local t = {n = 1, nil, nil, 3} return #t
local t = {1, nil, 3} table.insert(t, "x") return t
select("#", table.unpack {1, nil, 3, nil}), select("#", table.unpack {nil, nil, 3})
local t = {} for i = 0, 62 do t[1 << i] = true end return #t
]] .. (matrix.is_55 and [[
local t = {} for i = 62, 0, -1 do t[1 << i] = true end t[math.maxinteger] = true return #t < 1 << 40
]] or [[
local t = {} for i = 62, 0, -1 do t[1 << i] = true end t[math.maxinteger] = true return #t
]]))
