-- Arguments by parameters by results by what the caller does with them.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local callees = {
  "function() end", "function(p) return p end", "function(p, q, r) return r, q, p end", "function(...) return ... end",
  "function(p, ...) return select('#', ...), p, ... end", "function(p, q, ...) local r, s = ... return s, r, (...) end",
  "function(...) local t = {...} return t[1], t[3] end", "function(...) return math.max(0, ...) end",
  "function(p, ...) return (function(q, r) return r, p, q end)(...) end", "function(...) return select(-1, 0, ...) end",
  "setmetatable({}, {__call = function(_, p, ...) return p, ... end})", "table.pack", "natives.modf",
}
local argument_lists = {"", "a", "a, 2", "a, nil, 3, 4", "two()", "a, none()", "two(), two()", "(two())"}
local uses = {
  "f(@) return 'done'", "local x = f(@) return x", "local x, y, z, w = f(@) return x, y, z, w", "return f(@)", "return (f(@))",
  "return f(@), 'last'", "return select('#', f(@))", "return {'first', f(@)}", "return pcall(f, @ )", "return f(f(@))",
  "local o = {m = function(_, ...) return f(...) end} return o:m(@)",
}

-- With a name in `math` as well as `f`, its errors would use either.
natives, math.modf = {modf = math.modf}, nil

function two() return 5, 6 end
function none() end

local rows = matrix.product {1}
for _, use in ipairs(uses) do
  matrix.sweeps(use, function(sweep)
    for _, callee in ipairs(callees) do
      f = assert(load("return " .. callee, "=callee"))()
      for _, arguments in ipairs(argument_lists) do sweep((use:gsub("@", arguments):gsub(",  %)", ")")), rows) end
    end
  end)
end

matrix.rows("long argument lists", function(row)
  local function count(...) return select("#", ...), (select(-1, 0, ...)) end
  local function pass(first, ...) return count(first, ...) end
  local function grow(n, ...) if n == 0 then return count(...) end return grow(n - 1, n, ...) end
  for _, size in ipairs {0, 1, 19, 20, 21, 39, 40, 41, 254, 255, 256, 1000, 40000, 70000} do
    local list = matrix.range(1, size)
    row(size, pass(table.unpack(list)))
    row(coroutine.wrap(function(...) return count(select(2, pcall(coroutine.yield, ...))) end)(pass(table.unpack(list))))
    row(count(coroutine.wrap(function(...) return ... end)(table.unpack(list))))
    row(#table.pack(assert(0, table.unpack(list))), grow(math.min(size, 300)))
  end
end)
