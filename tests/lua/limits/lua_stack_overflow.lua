-- Endless Lua recursion is a catchable "stack overflow", again and again, also in a coroutine.
local depth
local function plain()
  local a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p -- wide frames reach the limit sooner
  depth = depth + 1; return 1 + plain()
end
local function variadic(...) depth = depth + 1; return 1 + variadic(...) end

local function attempt(label, f, ...)
  depth = 0
  local ok, message = pcall(f, ...)
  print(label, ok, message, depth > 10000)
end
attempt("first", plain)
attempt("second", plain)
attempt("varargs", variadic, table.unpack({}, 1, 16))
coroutine.wrap(attempt)("in coroutine", plain)

local co = coroutine.create(plain)
print(coroutine.resume(co))
print(coroutine.status(co), coroutine.resume(co))

-- The handler has room to run, and pending <close> variables are closed afterwards.
print(xpcall(function()
  local guard <close> = setmetatable({}, { __close = function(_, e) print("closing", e) end })
  plain()
end, function(message) return message:upper() end))

local function sum(n) return n == 0 and 0 or n + sum(n - 1) end
print(sum(100000))
-- stress: no
