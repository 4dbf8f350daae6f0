-- Programs whose hot loop reads an expression that something changes near the loop's end.

local show = require "show"

local ITERATIONS, CHANGE_AT = 700, 650

-- How the loop reads, and how the change is made. In the last two the loop calls the changing
-- function every time, so that no untried branch of the loop itself leads to the change.
local shapes = {
  "for i = 1, LAST do if i == LATE then CHANGE end local v = (READ) RECORD end",
  "local function read(i) return (READ) end local function change(i) if i == LATE then CHANGE end end " ..
    "for i = 1, LAST do change(i) local v = read(i) RECORD end",
  "local change = coroutine.wrap(function() for _ = 2, LATE do coroutine.yield() end CHANGE " ..
    "while true do coroutine.yield() end end) for i = 1, LAST do local _ = (READ) change() local v = (READ) RECORD end",
}

local RECORD = "if i == 1 or v ~= last or i >= LATE - 1 and i <= LATE + 1 then last = v record(i, v) end"

local function fill(template, parts) return (template:gsub("%u%u+", parts)) end

-- Reports through `row` each new value of `read`, and the error if there is one. The program has
-- globals of its own, with copies of the libraries that it may change.
return function(row, setup, read, change)
  for index, shape in ipairs(shapes) do
    local parts = {READ = read, CHANGE = ";" .. change .. ";", LAST = ITERATIONS, LATE = CHANGE_AT}
    parts.RECORD = fill(RECORD, parts)
    local globals, log = {}, {}
    for name, value in pairs(_G) do globals[name] = value end
    for _, library in ipairs {"math", "string", "table"} do
      globals[library] = {}
      for name, value in pairs(_G[library]) do globals[library][name] = value end
    end
    globals._G = globals
    local source = "local record, last = ... " .. setup .. " " .. fill(shape, parts)
    local program = assert(load(source, "=program", "t", globals))
    local _, message = pcall(program, function(i, value) log[#log + 1] = i .. ":" .. show.value(value) end)
    row(setup, read, change, index, table.concat(log, " "), message)
  end
end
