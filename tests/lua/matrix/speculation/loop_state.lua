-- What a hot loop holds when one of its values changes type: every live value must survive the
-- return to the interpreter, including tables that were never really allocated.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local surprises = matrix.list(0.5, math.maxinteger, "3", "x", nil, setmetatable({}, {
  __add = function() return -1 end, __mul = function() return 0.25 end, __lt = function() return true end,
}))

-- Runs `source` on an array of `usual` values with one surprise late in it.
local function sweep(title, sources)
  matrix.rows(title, function(row)
    for _, source in ipairs(sources) do
      for _, usual in ipairs {3, 1.5} do
        for i = 1, surprises.n do
          local data = {}
          for at = 1, 600 do data[at] = usual end
          data[550] = surprises[i]
          row(source, usual, i, pcall(assert(load("local data = ... " .. source, "=program")), data))
        end
      end
    end
  end)
end

sweep("carried values", {
  "local s = 0 for i = 1, 600 do s = s + data[i] end return s",
  "local a, b = 0, 1 for i = 1, 600 do a, b = b, (a + data[i]) % 1000 end return a, b",
  "local a, b, c = 1, 2.5, 'c' for i = 1, 601 do a, b, c = b, c, a local _ = data[i] and data[i] * 2 end return a, b, c",
  "local best = 0 for i = 1, 600 do if best < data[i] then best = data[i] end end return best",
  "local s, i = 0, 0 while true do i = i + 1 local v = data[i] if not v then break end s = s + v * i end return s, i",
  "local s = 0 for i = 1, 30 do for j = 1, 20 do s = s + data[(i - 1) * 20 + j] * j end end return s",
  "local s = 0 for i, v in ipairs(data) do s = s + i * v end return s",
  "local s = 0 for i, v in pairs(data) do s = s + i * v end return s",
  "local n = 0 for i = 1, 600 do for _ = data[i], 4 do n = n + 1 end end return n",
  "local previous, kept for i = 1, 600 do kept, previous = previous, data[i] + i end return kept, previous",
  "local s = 0 local function add(v) s = s + v end for i = 1, 600 do add(data[i]) s = s + 1 end return s",
  "local function f(v, ...) return v * 2, ... end local s = 0 for i = 1, 600 do local x, y = f(data[i], i) s = s + x + y end return s",
  "local function sum(i) if i == 0 then return 0 end return sum(i - 1) + data[i] end return sum(500), sum(600)",
  "local s = 0 for i = 1, 600 do local ok, v = pcall(function() s = s + 1 return data[i] * 2 end) s = s + (ok and v or 1000) end return s",
  "local count = 0 local ok = pcall(function() for i = 1, 600 do count = count + 1 local _ = data[i] + 1 end end) return ok, count",
  "local t = {n = 0} local ok = pcall(function() for i = 1, 600 do t.n = t.n + 1 t.v = data[i] * 2 t.n = t.n + 1 end end) return ok, t",
  "local s = 0 for i = 1, 600 do local zero = 0 if data[i] == nil then s = s + 1 // zero end end return s",
})

sweep("temporary tables and closures", {
  "local s = 0 for i = 1, 600 do local p = {x = i, y = data[i]} s = s + p.x * p.y + p.x end return s",
  "local s = 0 for i = 1, 600 do local p = {i, {data[i]}} local q = p[2] s = s + q[1] * 2 q[1] = 1 s = s + p[2][1] end return s",
  "local kept for i = 1, 600 do local p = {x = i} p.self = p if data[i] ~= data[1] then kept = p end p.x = -i end return kept.x, kept.self == kept",
  "local a, b for i = 1, 600 do local p = {} local q = {p, p} if data[i] ~= data[1] then a, b = q[1], q[2] end end return a == b, a",
  "local p = {x = 0} for i = 1, 600 do p = {x = p.x + data[i], previous = p.x} end return p",
  "local V = {} V.__add = function(a, b) return setmetatable({x = a.x + b.x}, V) end local s = setmetatable({x = 0}, V) " ..
    "for i = 1, 600 do s = s + setmetatable({x = data[i]}, V) end return s, getmetatable(s) == V",
  "local n for i = 1, 600 do local p = {i, nil, i, nil} if data[i] ~= data[1] then n = #p end end return n",
  "local kept for i = 1, 600 do local x = i local f = function() return x end x = data[i] * 2 if i == 550 then kept = f end end return kept()",
})

-- More live values than any processor has registers, across calls, yields and the change.
local pressure = {}
for _, count in ipairs {6, 20, 45} do
  for _, between in ipairs {"", "tostring(i)", "step()", "local _ = {i}"} do
    local names, starts, updates = {}, {}, {}
    for i = 1, count do
      names[i], starts[i] = "v" .. i, i % 2 == 0 and i or i + 0.25
      updates[i] = ("v%d = (v%d + v%d) %% 8191"):format(i, i, (i + 1) % count + 1)
    end
    table.insert(updates, count // 2, between .. " v2 = v2 + data[i]")
    pressure[#pressure + 1] = ("local step = coroutine.wrap(function() while true do coroutine.yield() end end) " ..
      "local %s = %s for i = 300, 600 do %s end return %s"):format(
      table.concat(names, ", "), table.concat(starts, ", "), table.concat(updates, " "), table.concat(names, ", "))
  end
end
sweep("register pressure", pressure)

matrix.rows("stores through aliases", function(row)
  for _, body in ipairs {
    "s = s + a.x b.x = i s = s + a.x", "s = s + a[1] b[k] = i s = s + a[1]", "s = s + a.x b[name] = i s = s + a.x",
    "a.x = i b.x = -1 s = s + a.x", "s = s + #a b[#b + 1] = i s = s + #a", "s = s + a[1] table.insert(b, 1, i) table.remove(b) s = s + a[1]",
    "s = s + a.x rawset(b, 'x', i) s = s + a.x", "s = s + (a.y or 0) b.y = i % 2 == 0 and i or nil s = s + (a.y or 0)",
    "s = s + (a.y or 0) setmetatable(b, i % 2 == 0 and {__index = {y = i}} or nil) s = s + (a.y or 0)",
  } do
    local loop = assert(load("return function(a, b, k, name) local s = 0 for i = 1, 300 do " .. body .. " end return s end"))()
    local shared = {0, x = 0}
    row(body, loop({0, x = 0}, {0, x = 0}, 1, "x"), loop(shared, shared, 1, "x"), loop(shared, shared, 1.0, "z"))
  end
end)
