-- Every library function, found at run time, on good and bad arguments: results and messages.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

-- These write, read stdin or the clock, touch files or change the state, or are Perilune's geometry. The last line differs as
-- docs/luajit.md says.
local elsewhere = {["os.setlocale"] = require("show").is_musl()} -- There any name changes the locale.
for _, name in ipairs(matrix.words [[
  _G.print _G.dofile _G.loadfile _G.require _G.module _G.collectgarbage _G.gcinfo _G.setfenv _G.getfenv package.loadlib
  package.seeall io.close io.flush io.input io.lines io.open io.output io.popen io.read io.tmpfile io.write
  os.clock os.date os.execute os.exit os.remove os.rename os.time os.tmpname debug.getfenv debug.setfenv
  debug.debug debug.getregistry debug.sethook debug.setmetatable debug.setlocal debug.getlocal
  debug.getinfo debug.traceback math.random math.randomseed
  math.vector2 math.vector3 math.vector4 math.immutableVector2 math.immutableVector3 math.immutableVector4 math.box
  string.dump debug.getmetatable
]]) do
  elsewhere[name] = true
end

-- Tables and threads are made for each call, since the functions change them.
local TABLE, THREAD = matrix.name({}, "<new table>"), matrix.name({}, "<new thread>")
local lua_function = load("return function(...) return ... end", "=argument")()

function fresh(value)
  if value == TABLE then return {3, 1, 2} end
  if value == THREAD then return coroutine.create(lua_function) end
  return value
end

local wide = matrix.list(nil, false, 0, -0.0, 2, -1, 1.5, -1.5, "x", "1", "0x10", TABLE, lua_function, THREAD, io.stdin, 2LL)
local medium = matrix.list(nil, 2, -1, 1.5, "x", "1", TABLE, lua_function, 2LL)
local narrow = matrix.list(nil, 1, "x", TABLE)
local by_count = {
  [0] = matrix.product(), matrix.product(wide), matrix.product(medium, medium),
  matrix.product(narrow, narrow, narrow), matrix.product({"x", TABLE}, {1, "x"}, narrow, {1, "x"}),
}
local argument_lists = {[0] = "", "a", "a, b", "a, b, c", "a, b, c, d"}
local PREPARE = "a, b, c, d = fresh(a), fresh(b), fresh(c), fresh(d) "

local function functions_of(library)
  local names = {}
  for name, value in pairs(library) do
    if type(value) == "function" and value ~= fresh then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

for _, library in ipairs(matrix.words "_G bit coroutine debug io math os package string table") do
  for _, name in ipairs(functions_of(_G[library])) do
    local path = library .. "." .. name
    if not elsewhere[path] then
      local callee, options = library == "_G" and name or path, {digits = 13, calls = 2}
      matrix.sweeps(path, function(sweep)
        for count = 0, #by_count do
          sweep(("%sreturn 0, %s(%s)"):format(PREPARE, callee, argument_lists[count]), by_count[count], options)
        end
        sweep(("pcall(%s)"):format(callee), by_count[0], options)
        sweep(("return %s()"):format(callee), by_count[0], options)
        if library == "string" then
          sweep(("('x'):%s(a)"):format(name), matrix.product(matrix.list(nil, 2, 1.5, "x", true)), options)
          sweep(("({f = %s}):f()"):format(callee), by_count[0], options)
        end
      end)
    end
  end
end
