-- Declarations of globals, attributes before a list, and constant loop variables.
-- oracle: lua55
-- flags: --lua55
package.path = "../../support/?.lua"
local matrix = require "matrix"

function _G.try(source, ...)
  local chunk, message = load(source, "=chunk", "t", setmetatable({}, {__index = {print = print, type = type}}))
  if not chunk then return message end
  return pcall(chunk, ...)
end

matrix.cases("declarations", [[
try "global x; x = 1; return x"
try "global x; y = 1"
try "global x; return y"
try "global *; y = 1 return y"
try "global <const> *; y = 1"
try "global <const> *; global y; y = 1 return y"
try "global x <const>; x = 1"
try "global <const> x, y = 1, 2; return x, y"
try "global a, b, c = 1, 2; return a, b, c"
try "global a = 1, 2, 3; return a"
try "global a, b, c = ...; return a, b, c", try("global a, b, c = ...; return a, b, c", 1, 2, 3, 4)
try "global a = 1; global a = 2"
try "global a = false; global a = 2"
try "global a = nil; global a = 2 return a"
try "global print = 1"
try "global function f(n) return n > 0 and f(n - 1) or 'done' end return f(3)"
try "global function f() end global function f() end"
try "local x = 1; global x = x + 1; return x, _ENV.x"
try "global x; local x = 5; do global x; x = 6 end return x, _ENV.x"
try "do global x end y = 1 return y"
try "global x; return (function() return y end)()"
try "global _ENV; return x"
try "local _ENV <const> = 11; global x; return x"
try "global x; return x.y"
try "global x; x()"
try "global x <close>"
try "global = 1; return global"
try "goto a; global x; ::a:: return 1"
]], 3)

matrix.cases("attributes and loops", [[
try "local <const> a, b = 1, {}; b = 2"
try "local <const> a, b <close> = 1, nil; return a, b"
try "local <close> a, b"
try "for i = 1, 2 do i = 1 end"
try "for i = 1, 2 do local function f() i = 1 end end"
try "for k, v in type, 1 do k = 1 end"
try "for k, v in type, 1 do v = k; return v end"
try "for i = 1, 2 do local i = i * 2; i = i + 1; return i end"
]], 3)

matrix.sweep("_ENV.G = a; global *; global G = b; return G", matrix.product(matrix.list(nil, false, 0, "x"), matrix.list(nil, 1, 2.5)))
matrix.sweep("local _ENV = a; global x, y = b, 2; return x, y", matrix.product(matrix.list(nil, 1, "text"), {1}))
