-- `require`, the searchers and `package.searchpath`.
-- flags: --pure
package.path = "../../support/?.lua"
local matrix = require "matrix"
local scratch <close> = require "scratch" ()
folder = scratch

folder:make_folder("pkg/inner")
folder:make_folder("folder.lua")
for name, source in pairs {
  nothing = "", ["nil"] = "return nil", ["false"] = "return false", number = "return 7, 8", arguments = "return {...}",
  raises = "error('broken')", syntax = "this is not Lua", counted = "count = (count or 0) + 1 return {count}",
  registers = "package.loaded[...] = 'registered'", overrides = "package.loaded[...] = 'registered' return 'returned'",
  outer = "return require 'arguments'", yields = "coroutine.yield()", ["pkg/init"] = "return {...}", ["pkg/inner/leaf"] = "return {...}",
  compiled = string.dump(load("return 'compiled'")), ["with-version"] = "return ...", ping = "require 'pong'", pong = "require 'ping'",
} do
  folder:write(name .. ".lua", source)
end
folder:write("notalibrary.so", "text")

local path, cpath = folder:path("?.lua") .. ";" .. folder:path("?/init.lua"), folder:path("?.so")
local searchers, builtin = package.searchers, {}
for name in pairs(package.loaded) do builtin[name] = true end

function reset()
  package.path, package.cpath, package.searchers, count = path, cpath, {table.unpack(searchers)}, nil
  for name in pairs(package.preload) do package.preload[name] = nil end
  for name in pairs(package.loaded) do package.loaded[name] = builtin[name] and package.loaded[name] end
end

function fresh(name)
  reset()
  return require(name)
end

matrix.cases("modules", [[
fresh "nothing"
fresh "nil"
fresh "false", package.loaded["false"], require "false"
fresh "number"
fresh "number", require "number"
fresh "arguments"
fresh "outer"
fresh "registers"
fresh "overrides", package.loaded.overrides
fresh "counted" == require "counted", count
fresh "counted" package.loaded.counted = false return require "counted"
fresh "pkg"
fresh "pkg.inner.leaf"
fresh "pkg/inner/leaf"
fresh "with-version"
fresh "compiled"
fresh "arguments\0ignored"
fresh "raises"
pcall(fresh, "raises"), package.loaded.raises
fresh "syntax"
fresh "folder"
fresh "missing"
fresh "missing.child"
fresh ""
fresh(12)
fresh()
coroutine.wrap(fresh)("yields")
select(2, pcall(fresh, "notalibrary")):match("^[^\n]*")
select(2, pcall(fresh, "notalibrary.child")):match("^[^\n]*")
require "string" == string, require "_G" == _G, select("#", require "coroutine")
]], 2)
matrix.case([[select(2, pcall(fresh, "ping")):match("C stack overflow")]], 0)

matrix.cases("package", [[
reset() package.preload.number = function(...) return {...} end return require "number"
reset() package.preload.m = function() end return require "m"
reset() package.preload.m = function() error("in preload") end return require "m"
reset() package.preload.m = 1 return require "m"
reset() package.preload.m = "text" return require "m"
reset() package.loaded.m = 0 return require "m"
reset() package.path = nil return require "m"
reset() package.cpath = {} return require "m"
reset() package.path, package.cpath = 1, "" return require "m"
reset() package.searchers = nil return require "m"
reset() package.searchers = {} return require "m"
reset() package.searchers = {1} return require "m"
reset() package.searchers = {function() return "one" end, function() end, function() return 42 end, function() return {} end} return require "m"
reset() package.searchers = {function(...) return function(...) return {...} end, {...}, "dropped" end} return require("m", "dropped")
reset() package.searchers = {function() error("in searcher") end} return require "m"
reset() local saved = package.loaded package.loaded = {} require "number" package.loaded = saved return saved.number
reset() local saved = package package = nil local value = require "number" package = saved return value
reset() return #package.searchers, package.searchers[1]("m"), package.searchers[2]("m\0x"), package.searchers[3]("a.b"), package.searchers[4]("a.b")
reset() return select("#", package.searchers[4]("m")), package.searchers[2]("number")
package.searchers[2]()
select(3, package.loadlib(folder:path "missing.so", "f")), select(3, package.loadlib(folder:path "notalibrary.so", "*"))
select(3, package.loadlib("libm.so.6", "no_such_function")), package.loadlib("libm.so.6", "*")
package.loadlib("x")
package.searchpath("pkg.init", folder:path "none/?;" .. folder:path "?.lua")
package.searchpath("pkg-init", folder:path "?.lua", "-")
package.searchpath("pkg", folder:path "?")
]], 2)

matrix.sweep("package.searchpath(a, b, c, d)", matrix.product(
  {"", "a.b", "a?b;c", "a\0b"}, {"", ";", "x;", ";;x;;", "?", "??/?.x", "x?;y?", "x\0;y"},
  matrix.list(nil, "", "a."), matrix.list(nil, "", "::")), {calls = 0})
