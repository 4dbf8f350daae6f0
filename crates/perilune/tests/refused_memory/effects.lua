-- Functions that call Lua or change something before they allocate. Whichever allocation is refused, each gives the
-- same text, which shows its effects too.
local refuse = ...
local buffer = require "string.buffer"
local long = ("long text "):rep(300)
local calls
local function counted(value) calls = calls + 1 return value end
local noisy = setmetatable({}, { __tostring = function() return counted(long .. calls) end })
local name = os.tmpname()
assert(io.open(name, "w")):write("return 'in a file', [[\n", long, "\n", long, long, long, "]]"):close()

local cases = {
  function() return (("a b c "):rep(3):gsub("(%a)( )", function(letter) return counted(letter .. long) end)) end,
  function() return (long:gsub("^long", setmetatable({}, { __index = function(_, key) return counted(key:rep(50)) end }))) end,
  function() return ("%s|%s|%q|%d"):format(noisy, noisy, long, 7) end,
  function() return table.concat(setmetatable({}, { __index = function(_, at) return counted(long .. at) end }), "-", 1, 4) end,
  function() return buffer.new():put(noisy, long, noisy):putf("%s", noisy):get(5000) end,
  function()
    local all = ""
    for word, rest in long:sub(1, 200):gmatch "(%a+ %a+ %a+ %a+ %a+ %a+ %a+ %a+ %a+) (%a+)" do all = all .. word .. rest end
    return all
  end,
  function()
    local items = { 1, 2, 3, 4 }
    table.insert(items, 1, 0)
    table.move(items, 1, 5, 3)
    table.move(items, 1, 7, 5)
    table.sort(items, function(a, b) return counted(a > b) end)
    return table.concat(items)
  end,
  function()
    local pieces = { "return '", long, "' .. ", 42 }
    return assert(load(function() return counted(table.remove(pieces, 1)) end))()
  end,
  function()
    local file <close> = assert(io.open(name))
    return table.concat({ file:read("l", 1000, "L", "a") }, "|")
  end,
  function()
    local all = ""
    for line in io.lines(name) do all = all .. #line .. " " end
    return all
  end,
  function() return table.concat { dofile(name) } .. assert(loadfile(name))() end,
  function() return select(2, io.open(name .. "/absent")) .. select(2, loadfile(name .. "/absent")) end,
  function()
    package.path, package.loaded.module = name, nil
    return require "module" .. package.loaded.module
  end,
  function()
    local date = setmetatable({}, { __index = function(_, key) return counted(key ~= "isdst" and 1999 or nil) end })
    return os.time(date) .. date.yday
  end,
  function()
    local function deep(depth, ...) if depth == 0 then return coroutine.yield(...) end return (deep(depth - 1, depth, ...)) end
    return table.concat { coroutine.wrap(deep)(40) }
  end,
}

for index, case in ipairs(cases) do
  calls = 0
  local expected = case() .. calls
  for successes = 0, math.maxinteger do
    collectgarbage()
    calls = 0
    refuse(successes)
    local ok, found = pcall(case)
    local was_refused = refuse(nil)
    assert(ok and found .. calls == expected, ("case %d, after %d: %.80s"):format(index, successes, found))
    if not was_refused then
      assert(successes > 0, index)
      break
    end
  end
end
os.remove(name)
