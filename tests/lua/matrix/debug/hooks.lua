-- The events that a hook sees, by mask and by shape of code, before and after the code is hot.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local bodies = {
  "local x = 1\nx = x + 1\nreturn x",
  "local x = 0\nif x > 0 then\nx = 1\nelseif x < 0 then\nx = 2\nelse\nx = 3\nend",
  "for i = 1, 2 do\nlocal x = i\nend\nfor i = 1, 0 do\nend",
  "for i = 1, 3 do local x = i end",
  "local i = 0\nwhile i < 2 do\ni = i + 1\nend\nrepeat\ni = i - 1\nuntil i == 0",
  "while true do\nlocal x\nlocal f = function() return x end\nbreak\nend",
  "local i = 0\n::top::\ni = i + 1\nif i < 3 then\ngoto top\nend",
  "for _, v in ipairs {1, 2} do\nlocal x = v\nend\nfor k in pairs {1} do\nend",
  "local a, b = 1, nil\nlocal c = a\nand\nb\nor\n-a\n+\n2\nlocal t = {\n1,\nx = 2,\n}",
  "local function f(x)\nreturn x\nend\nf(1) f(2)\nlocal y = f(3) +\nf(4)",
  "local function g(...)\nreturn ...\nend\nlocal function f(...)\nreturn g(...)\nend\nf(1, 2)",
  "local function f()\nreturn math.abs(-1)\nend\nf()\nlocal s = ('x'):sub(1) .. type(select('#')) .. math.floor(1.5)",
  "local t = setmetatable({}, {__index = function()\nreturn 1\nend, __add = rawequal, __call = function() end})\nlocal x = t.a\nx = t + t\nt()",
  "pcall(function()\nerror('x')\nend)\nxpcall(error, function()\nreturn 1\nend)",
  "do\nlocal c <close> = setmetatable({}, {__close = function()\nend})\nend\nlocal d <close> = nil\nreturn 1",
  "table.sort({2, 1}, function(a, b)\nreturn a < b\nend)\nstring.gsub('ab', '.', string.upper)",
  "local f = coroutine.wrap(function()\ncoroutine.yield()\nend)\nf()\nf()",
  "local x = 1" .. ("\n"):rep(300) .. ("x = x + 1 "):rep(100) .. "\nreturn x",
}

local function trace(body, mask, count, describe)
  local events, thread = {}, coroutine.create(body)
  debug.sethook(thread, function(event, line) events[#events + 1] = describe(event, line) end, mask, count)
  assert(coroutine.resume(thread))
  return table.concat(events, ", ")
end

local function event_and_name(event, line)
  return line and tostring(line) or event .. " " .. (debug.getinfo(3, "n").name or "?")
end

local function transferred(event)
  local info, list = debug.getinfo(3, "r"), {}
  for i = 1, info.ntransfer do list[i] = matrix.show((select(2, debug.getlocal(3, info.ftransfer + i - 1)))) end
  return event .. "(" .. table.concat(list, " ") .. ")"
end

local function heated(body)
  for _ = 1, 200 do body() end
  return body
end

local function compile(source) return assert(load(source, "=body")) end

for _, source in ipairs(bodies) do
  local cold = trace(compile(source), "crl", 0, event_and_name)
  print(matrix.show(source:sub(1, 50)) .. " --> " .. cold)
  if trace(heated(compile(source)), "crl", 0, event_and_name) ~= cold then print("HOT DIFFERS") end
end

local function sweep(title, body)
  local functions = {}
  for i, source in ipairs(bodies) do functions[i] = compile(source) end
  matrix.rows(title, function(row)
    for i, f in ipairs(functions) do
      body(f, function(...) row(i, ...) end)
      heated(f)
    end
  end)
end

sweep("masks", function(f, row)
  for _, mask in ipairs {"", "c", "r", "l", "cr", "cl", "rl", "x", "CC", "l\0c"} do row(mask, trace(f, mask, 0, event_and_name)) end
end)
sweep("transferred values", function(f, row) row(trace(f, "cr", 0, transferred)) end)
sweep("stripped code", function(f, row) row(trace(load(string.dump(f, true)), "crl", 0, event_and_name)) end)
sweep("every instruction", function(f, row)
  row(trace(f, "", 1, function() return debug.getinfo(3, "l").currentline end))
end)
sweep("counts", function(f, row)
  for _, count in ipairs {-1, 2, 3, 5, 50} do row(count, trace(f, "l", count, function(event, line) return line or event end)) end
end)

function inside(body) return coroutine.wrap(function() return pcall(body) end)() end

matrix.cases("setting and reading", [[
debug.gethook()
inside(function() debug.sethook(type, "lxrc", 5) return debug.gethook() end)
inside(function() debug.sethook(type, "", 1000) return debug.gethook() end)
inside(function() debug.sethook(type, "c", -3) return debug.gethook() end)
inside(function() debug.sethook(type, "") return debug.gethook() end)
inside(function() debug.sethook(type, "c") debug.sethook(nil, "c") return debug.gethook() end)
inside(function() debug.sethook(type, "c", 7) return debug.gethook(coroutine.create(print)) end)
local co = coroutine.create(print) debug.sethook(co, type, "r") return debug.gethook(), debug.gethook(co)
debug.sethook(type)
debug.sethook(1, "c")
debug.sethook(type, "c", "x")
]], 3)

matrix.cases("hooks that act", [[
inside(function() local n = 0 debug.sethook(function() n = n + 1 debug.sethook() end, "cr") type(1) type(1) return n end)
local log = {}
  return inside(function()
    debug.sethook(function(_, line)
      log[#log + 1] = line
      debug.sethook(function(event) log[#log + 1] = event end, "c")
    end, "l")
    type(1)
    debug.sethook()
    return log
  end)
inside(function()
    local x = 1
    debug.sethook(function() debug.setlocal(2, 1, x + 0.5) end, "l")
    local y = x
    debug.sethook()
    return x, y
  end)
inside(function() debug.sethook(function() debug.sethook() error({1}) end, "c") type(1) end)
inside(function() debug.sethook(function() debug.sethook() error("x") end, "r") end)
inside(function() debug.sethook(function() debug.sethook() coroutine.yield() end, "c") type(1) end)
inside(function() local y debug.sethook(function() y = coroutine.isyieldable() end, "c") debug.sethook() return y end)
inside(function() debug.sethook(function() debug.sethook() error("limit", 0) end, "", 1000) while true do end end)
inside(function()
    local errors = 0
    local function failing() end
    debug.sethook(function() if debug.getinfo(2, "f").func == failing then error() end end, "c")
    for _ = 1, 3 do errors = errors + (pcall(failing) and 0 or 1) end
    debug.sethook()
    return errors
  end)
local events = {}
  local co = coroutine.create(function()
    coroutine.yield()
    return 1
  end)
  coroutine.resume(co)
  debug.sethook(co, function(event, line) events[#events + 1] = line or event end, "crl")
  coroutine.resume(co)
  return events
]], 50)
