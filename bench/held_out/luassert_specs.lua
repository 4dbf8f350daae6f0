-- needs: lua-luassert lua-say
-- A test suite's assertions with luassert: deep comparison, errors, spies, stubs and matchers.
package.path = "/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
package.cpath = ""
local seed = 20240229
local function rand(n) -- 1..n; every product stays below 2^53
  seed = seed * 48271 % 2147483647
  return seed % n + 1
end
local function pick(list) return list[rand(#list)] end
local sum = 0
local function mix_text(s)
  for i = 1, #s, 7 do sum = (sum * 131 + s:byte(i) + #s) % 1000000007 end
end
local words = { "alder", "birch", "cairn", "dell", "eyot", "fen", "glen", "heath", "inlet", "knoll", "loch", "moor" }

local check = require "luassert"
local match = require "luassert.match"
local spy = require "luassert.spy"
local stub = require "luassert.stub"

local function tree(depth)
  local node = { name = pick(words), size = rand(1000), children = {} }
  for i = 1, depth > 0 and rand(3) or 0 do node.children[i] = tree(depth - 1) end
  return node
end

local specs = {
  function()
    local start = seed
    local first = tree(2)
    seed = start
    local second = tree(2)
    check.are.same(first, second)
    check.are_not.equal(first, second)
  end,
  function()
    local word = pick(words)
    check.is_string(word)
    check.matches("^%l+$", word)
    check.is.near(#word, 4, 1.5)
    check.is_not_nil(word:find("."))
  end,
  function() check.has_error(function() error("no such " .. words[1], 0) end, "no such alder") end,
  function()
    local listener = spy.new(function(_, n) return n + 1 end)
    for i = 1, 3 do listener(pick(words), i) end
    check.spy(listener).was.called(3)
    check.spy(listener).was.called_with(match.is_string(), 2)
    check.spy(listener).was_not.called_with(match._, match.is_table())
  end,
  function()
    local store = { save = function() return false end }
    stub(store, "save").returns(true)
    check.is_true(store.save({ id = 7 }))
    check.stub(store.save).was.called_with({ id = 7 })
    store.save:revert()
  end,
  function() check.are.equal(pick(words), pick(words)) end, -- mostly fails, and so builds a message
}

local passed, failed = 0, 0
for _ = 1, 15000 do
  local snapshot = check:snapshot()
  local ok, message = pcall(pick(specs))
  snapshot:revert()
  if ok then
    passed = passed + 1
  else
    failed = failed + 1
    mix_text(tostring(message):match("Expected objects to be equal.*"))
  end
end
print(("passed %d failed %d checksum %d"):format(passed, failed, sum))
