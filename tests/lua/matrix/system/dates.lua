-- `os.date` by format and time, and `os.time` by field, in UTC and in a zone with summer time.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local times = {0, -1, 86399, 951782400, 1104537599, 1230768000, 1700000000, 0x7FFFFFFF, 0x80000000, 1 << 32,
  -2208988800, -62135596800, 253402300800, 1 << 40, 1 << 60, math.mininteger, 60.0, "60", 1.5}

local formats = {"", "plain", "%%", "%Y-%m-%d %H:%M:%S", "*t", "*t x", "*t\0x", "*", "a\0%Y", "!", ("%c"):rep(60)}
for letter in ("aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYz"):gmatch(".") do formats[#formats + 1] = "%" .. letter end
for letter in ("cCxXyY"):gmatch(".") do formats[#formats + 1] = "%E" .. letter end
for letter in ("deHImMSuUVwWy"):gmatch(".") do formats[#formats + 1] = "%O" .. letter end

matrix.sweep("os.date(a .. b, c)", matrix.product({"", "!"}, formats, times))
matrix.sweep("os.date(a .. string.char(b) .. 'z', 0)", matrix.product({"%", "%E", "%O"}, matrix.range(0, 255)))

function time_with(field, value)
  local date = {year = 2000, month = 2, day = 28, hour = 23, min = 59, sec = 59}
  date[field] = value
  local ok, time = pcall(os.time, date)
  -- On Windows the reference then stores two fields that nothing has set.
  if not ok and require("show").is_windows then date.wday, date.yday = nil, nil end
  return ok, time, date
end

matrix.sweep("time_with(a, b)", matrix.product(matrix.words "year month day hour min sec yday wday",
  matrix.list(nil, 0, 1, -1, 13, 29, 30, 60, 366, -100, 1899, 1970, 100000, 0x7FFFFFFF, 0x80000000, 0x7FFFFFFF + 1901,
    -0x80000000, -0x80000001, math.maxinteger, 2.0, 1.5, "3", "x", true, {})), {calls = 20})

matrix.cases("shapes", [[
os.date("%", 0)
os.date("%E", 0)
os.date("%Y%", 0)
os.date(nil, 0), os.date(12, 0), os.date("%Z", 0)
os.date({})
os.date("%Y", {})
type(os.date()), type(os.date("*t").isdst), math.type(os.time(nil))
os.time {year = 2000, month = 1, day = 1}, os.time {year = 2000, month = 1, day = 1, isdst = false}
os.time {}
os.time {year = 2000}
os.time {year = 2000, month = 1}
os.time {year = 1970, month = 1, day = 1, hour = 0, sec = -1}
os.time(1)
os.time(os.date("*t", 1234567890))
local log = {}
  os.time(setmetatable({}, {
    __index = function(_, k) log[#log + 1] = k return k ~= "isdst" and 2000 or nil end,
    __newindex = function(_, k, v) log[#log + 1] = k .. "=" .. tostring(v) end}))
  return log
os.difftime(10, 3), os.difftime(0, 1 << 53), os.difftime("5", 2.0)
os.difftime(1)
os.difftime(1.5, 1)
]], 20)

local folder <close> = require "scratch" ()
local _, output, errors = folder:run {"-", env = {"TZ=EST5EDT,M3.2.0,M11.1.0"}, stdin = [[
for _, time in ipairs {1678604399, 1678604400, 1699163999, 1699164000} do
  local date = os.date("*t", time)
  print(os.date("%F %T %z %Z", time), os.date("!%F %T", time), date.isdst, os.time(date) == time)
end
for _, month in ipairs {1, 7} do
  for _, setting in ipairs {{}, {true}, {false}, {0}} do
    local date = {year = 2023, month = month, day = 1, isdst = setting[1]}
    print(month, setting[1], os.time(date), date.hour, date.isdst)
  end
end
]]}
matrix.heading("summer time")
io.write(output, errors)
