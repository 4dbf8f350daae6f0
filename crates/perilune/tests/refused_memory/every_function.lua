-- Calls every library function with many kinds of arguments. Where a call succeeds, it must give the same results
-- when any one of its allocations is refused.
local refuse = ...
local buffer = require "string.buffer"

-- These end the process, wait for input, change the file system or the state, or never answer the same twice.
local skipped = {}
for name in ([[
  os.exit os.execute os.remove os.rename os.tmpname os.clock os.time os.setlocale
  io.popen io.read io.write io.lines io.input io.output io.close io.open
  _G.print _G.warn _G.collectgarbage _G.dofile _G.loadfile package.loadlib math.random math.randomseed
  debug.debug debug.sethook debug.setmetatable debug.setlocal debug.getlocal debug.getregistry
]]):gmatch "%S+" do skipped[name] = true end

local functions = {}
local libraries = { buffer = buffer, file = getmetatable(io.stdout).__index, queue = debug.getmetatable(buffer.new()) }
for name in ("_G coroutine debug io math os package string table utf8"):gmatch "%S+" do libraries[name] = _G[name] end
for name in ("new clone clear nkeys"):gmatch "%S+" do functions["table." .. name] = require("table." .. name) end
libraries.bit = require "bit"
for library, members in pairs(libraries) do
  for name, member in pairs(members) do
    name = library .. "." .. name
    if type(member) == "function" and not skipped[name] then functions[name] = member end
  end
end

-- Each call has texts of its own, since finding an interned string allocates nothing.
local function words(count) return ("ab cd "):rep(count) end
local function list(count)
  local items = {}
  for index = 1, count do items[index] = count - index + 65 end
  return items
end
local function file()
  local handle = io.tmpfile()
  handle:write(words(100), "\n", words(3000)):seek "set"
  return handle
end
local function queue() return buffer.new():put(words(20)) end
local function body(...) return ... end
local makers = {
  function() end,
  function() return 300, 7 end,
  function() return 1.5 end,
  function() return table.unpack(list(300)) end,
  function() return words(1000) end,
  function() return words(50), 3 end,
  function() return words(50), 2, 290 end,
  function() return words(50), "(%a)(%a+) " end,
  function() return words(50), "%a+", "<%0>" end,
  function() return words(10), "?.a;?.b" end,
  function() return "%s %q %5d %f", words(100), words(100), 7, 0.5 end,
  function() return "s4 z i8", words(100), words(20), 7 end,
  function() return "s4 z", string.pack("s4 z", words(100), words(20)) end,
  function() return "!*t", 86400 end,
  function() return "!%c" .. words(100), 86400 end,
  function() return "return function(a) return a, '" .. words(20) .. "' end" end,
  function() return string.dump(list) end,
  function() return "PATH" end,
  function() return "string.buffer" end,
  function() return buffer.encode { list(20), words(20) } end,
  function() return list(256) end,
  function() return list(256), 5 end,
  function() return list(256), 257, "last" end,
  function() return list(256), 1, 200, 200 end,
  function() return list(256), 1, 256, 1, {} end,
  function() return list(256), ", " end,
  function() return { list(3), x = list(3) }, true end,
  function() return list(3), { __gc = body } end,
  function() return list, 1 end,
  function() return list, "SlnrtufL" end,
  function() return body, table.unpack(list(100)) end,
  function() return coroutine.create(body), table.unpack(list(100)) end,
  function() return file() end,
  function() return file(), "l", 10, "n" end,
  function() return file(), "L", "a" end,
  function() return file(), "end" end,
  function() return queue() end,
  function() return queue(), 50, 45 end,
  function() return queue(), words(1000), 12.5 end,
  function() return queue(), "%s|%d", words(100), 7 end,
  function() return queue(), list(100) end,
  function() return buffer.new():encode { list(20), words(20) } end,
}

local function describe(value, depth)
  if type(value) == "table" and depth > 0 then
    local parts = {}
    for key, item in next, value do parts[#parts + 1] = describe(key, 0) .. "=" .. describe(item, depth - 1) end
    table.sort(parts)
    return "{" .. table.concat(parts, ",") .. "}"
  elseif io.type(value) == "file" then
    return "file at " .. tostring(value:seek())
  end
  return (tostring(value):gsub("0x%x+", "address"):gsub("script:%d+", "line"))
end

local function finish(...) return refuse(nil), table.pack(...) end
local function call(f, successes, ...)
  refuse(successes)
  return finish(pcall(f, ...))
end

-- The results, and the arguments as the call has left them.
local function outcome(f, make, successes)
  local arguments = table.pack(make())
  if successes then collectgarbage() end
  local was_refused, results = call(f, successes, table.unpack(arguments, 1, arguments.n))
  -- The message of an error comes from the heap's reserve, which an injected refusal bypasses.
  local has_failed = not results[1] or (not results[2] and type(results[3]) == "string")
  return not has_failed and describe(results, 3) .. describe(arguments[1], 2), was_refused
end

local failures, refusals = {}, 0
for name, f in pairs(functions) do
  for index, make in ipairs(makers) do
    local expected = outcome(f, make, nil)
    for successes = 0, expected and 12 or -1 do
      local found, was_refused = outcome(f, make, successes)
      if not was_refused then break end
      refusals = refusals + 1
      if found ~= expected then
        failures[#failures + 1] = ("%s, arguments %d, after %d"):format(name, index, successes)
        break
      end
    end
  end
end
table.sort(failures)
assert(#failures == 0, table.concat(failures, "\n"))
assert(refusals > 300, "only " .. refusals .. " calls met a refusal")
