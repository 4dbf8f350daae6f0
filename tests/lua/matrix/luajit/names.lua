-- Every name that a script can reach, and what each function is called.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local OWN = {}
for _, name in ipairs(matrix.words [[
  vector2 vector3 vector4 immutableVector2 immutableVector3 immutableVector4 box color transform gcstats arg jit.stats jit.log
]]) do OWN[name] = true end

local function sorted_keys(t)
  local keys = {}
  for key in pairs(t) do
    if not OWN[key] then keys[#keys + 1] = key end
  end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

package.loaded.matrix, package.loaded.show, package.loaded.mixing_doubles = nil
local queue = {{"_G", _G}, {"string metatable", getmetatable("")}, {"file metatable", getmetatable(io.stdout)}}
local seen = {[_G] = "_G"}
for _, entry in ipairs(queue) do
  local path, t = entry[1], entry[2]
  print(("== %s, metatable %s"):format(path, type(debug.getmetatable(t))))
  for _, key in ipairs(sorted_keys(t)) do
    local value = t[key]
    print(key, type(value) == "function" and tostring(value):gsub("0x%x+", "C") or type(value), type(value) == "table" and seen[value] or "")
    if type(value) == "table" and not seen[value] then
      seen[value] = path .. "." .. key
      queue[#queue + 1] = {seen[value], value}
    end
  end
end
print(_VERSION, math.pi, math.huge, ("%q"):format(package.config), pairs({}) == next, ipairs({}) == ipairs({}))
print((ipairs({})), coroutine.wrap(print), string.gmatch("", ""))
for _, name in ipairs(matrix.words "table.new table.clear table.clone table.nkeys table.isarray table.isempty") do
  print(name, require(name), table[name:sub(7)] == require(name))
end
