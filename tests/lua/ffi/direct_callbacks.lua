-- oracle: none
-- Compiled code calls C directly though there are callbacks. If one is called after all, it finds every frame in place.
local ffi = require "ffi"
ffi.cdef [[
  void *bsearch(const void *, const void *, size_t, size_t, int (*)(const void *, const void *));
  void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
  double ldexp(double, int);
]]
local C, action = ffi.C, nil
local compare = ffi.cast("int (*)(const void *, const void *)", function() return action() or 0 end)
local numbers, text = ffi.new "int[3]", ffi.new "char[32]"

-- An empty array is searched with no callback.
local searches = [[
  local C, numbers, compare, text, printing = ...
  local function find(count) return C.bsearch(numbers, numbers, count, 4, compare) end
  local found, sum = 0, 0.0
  for turn = 1, 200 do
    local point, scaled = { x = turn }, C.ldexp(turn, 1)
    if find(turn % 90 == 0 and 1 or 0) ~= nil then found = found + 1 end
    C.qsort(numbers, turn == 150 and 3 or 0, 4, compare)
    sum = sum + point.x + scaled + printing.snprintf(text, 32, "%.1f", scaled)
  end
  return found, sum
]]
local function run(given)
  action = given
  return pcall(load(searches, "=searches"), C, numbers, compare, text, (require "support.printing"))
end
local expected = 3 * 200 * 201 / 2 + 4 * 3 + 45 * 4 + 151 * 5
for _, given in ipairs {
  function() end,
  function() collectgarbage() end,
  function() require("jit").flush() end,
  function() assert(debug.traceback():find "searches:[27]:") end,
  function() assert(select("#", table.unpack({}, 1, 5000)) == 5000 and C.ldexp(1, 2) == 4) end,
} do
  local ok, found, sum = run(given)
  assert(ok, found)
  assert(found == 2 and sum == expected, sum)
end
print(run(function() error("in a callback", 0) end))

-- The C function is the callback itself, and gives a float.
local calls = 0
local halve = ffi.cast("float (*)(double)", function(x) calls = calls + 1 return x / 2 end)
local sum = 0
for turn = 1, 200 do sum = sum + halve(turn) end
assert(sum == 200 * 201 / 4 and calls == 200)
print "ok"
-- skip on static: it has no C function to call
