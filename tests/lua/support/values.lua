-- The values that sweeps draw on.

local show = require "show"

local values = {}

-- 0/0 has a different sign on different processors.
values.nan = string.unpack("<d", "\0\0\0\0\0\0\xF8\x7F")
values.negative_nan = string.unpack("<d", "\0\0\0\0\0\0\xF8\xFF")

values.table = show.name({}, "<table>")
values.lua_function = show.name(function() end, "<Lua function>")
values.thread = coroutine.create(values.lua_function)
values.userdata = show.name(io.stdin, "<stdin>")
values.light_userdata = debug.upvalueid(function() return show end, 1)

-- Every type, and each kind of string and number that coercion tells apart.
values.all = table.pack(
  nil, false, true, 0, 3, -2, math.mininteger, 0.0, 2.0, -1.5, 2.0 ^ 63, math.huge, values.nan,
  "", "x", "10", " 0x10 ", "2.5", "3.0", "1\0", values.table, values.lua_function, values.thread,
  values.userdata, values.light_userdata)

values.integers = {
  0, 1, -1, 2, -2, 3, -7, 31, 32, 63, 64, -63, -64, 65,
  0x7FFFFFFF, 0x80000000, -0x80000000, -0x80000001, 0xFFFFFFFF, 0x100000000, -0x100000000,
  (1 << 53) - 1, 1 << 53, (1 << 53) + 1, -(1 << 53) - 1,
  math.maxinteger - 1, math.maxinteger, math.mininteger, math.mininteger + 1,
}

values.floats = {
  0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.5, -7.0, 0x1p31, -0x1p31, 0x1p32, 0x1p53, -0x1p53, 0x1p53 + 2,
  0x1p63 - 1024, 0x1p63, -0x1p63, -0x1p63 - 2048, 0x1p64, 1e308, 5e-324, math.huge, -math.huge,
  values.nan,
}

values.numbers = {table.unpack(values.integers)}
table.move(values.floats, 1, #values.floats, #values.integers + 1, values.numbers)

-- Source text that the compiler folds to the constant `value`, where there is one.
function values.literal(value) return "(" .. string.format("%q", value) .. ")" end

return values
