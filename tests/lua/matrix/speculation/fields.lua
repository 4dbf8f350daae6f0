-- A hot field access, by where the field lives and by what happens to the table late on.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local late_change = require "late_change"

local CLASS = "local base = {} local class = setmetatable({}, {__index = base}) local meta = {__index = class} "
local homes = {
  {"own field", "local o = setmetatable({w = 0, x = 1}, meta)"},
  {"own field of a dictionary", "local o = setmetatable({x = 1}, meta) for k = 1, 200 do o['k' .. k] = k end"},
  {"field of the class", "class.x = 1 local o = setmetatable({}, meta)"},
  {"field of the base class", "base.x = 1 local o = setmetatable({}, meta)"},
  {"cleared field over the class's", "class.x = 1 local o = setmetatable({x = 0}, meta) o.x = nil"},
  {"absent field", "local o = setmetatable({}, meta)"},
  {"absent field without __index", "meta.__index = nil local o = setmetatable({}, meta)"},
  {"field from a function", "meta.__index = function() return class.x end class.x = 1 local o = setmetatable({}, meta)"},
}

local changes = {
  "o.x = 2", "o.x = 2.5", "o.x = nil", "o.x = false", "rawset(o, 'x', 2)", "o[('X'):lower()] = 2", "o.y = 2",
  "for k = 1, 100 do o['new' .. k] = k end o.x = 2", "for k in pairs(o) do o[k] = nil end", "class.x = 3", "class.x = nil",
  "rawset(base, 'x', 4)", "base.x = nil", "meta.__index = {x = 5}", "meta.__index = nil", "meta.__index = function() return 6 end",
  "meta.__index = 7", "meta.__mode = 'v'", "meta.__newindex = base", "setmetatable(o, nil)", "setmetatable(o, {__index = {x = 8}})",
  "setmetatable(class, nil)", "setmetatable(base, {__index = {x = 9}})", "o = {x = 10}", "o = 'text'", "o = nil",
}

for _, home in ipairs(homes) do
  matrix.rows(home[1], function(row)
    for _, change in ipairs(changes) do late_change(row, CLASS .. home[2], "o.x", change) end
  end)
end

matrix.rows("stores", function(row)
  for _, own in ipairs {"{x = 0}", "{}"} do
    local setup = CLASS .. "local o = setmetatable(" .. own .. ", meta) " ..
      "local function store(t, i) t.x = nil t.x = i return (rawget(t, 'x') == i and 1 or 0) + (base.x == i and 10 or 0) end"
    for _, change in ipairs(changes) do late_change(row, setup, "store(o, i)", change) end
  end
end)

matrix.rows("elements", function(row)
  for _, read in ipairs {"t[k]", "t[2]", "t[k] + t[1]", "t[#t] ~= nil", "t[k + 1]"} do
    for _, change in ipairs {
      "t[2] = 2.5", "t[2] = 'x'", "t[2] = nil", "k = 2.0", "k = 0", "k = 3", "k = -1", "k = (1 << 32) + 2", "k = 'n'", "k = nil",
      "table.remove(t, 1)", "table.insert(t, 1, 0.5)", "for j = 4, 100 do t[j] = -j end", "table.sort(t, function(a, b) return a > b end)",
      "t[1], t[2], t[3] = nil for j = 1, 9 do t[-j] = j end", "t[2] = nil setmetatable(t, {__index = function() return 0 end})",
      "t = {[2] = 1, [1] = 2}",
    } do
      late_change(row, "local t, k = {10, 20, 30, n = 3}, 2", read, change)
    end
  end
end)
