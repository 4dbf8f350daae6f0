-- A hot access through a chain of `__index` or `__newindex` values, by which link changes late, and how.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"
local late_change = require "late_change"

-- `link[1]` is accessed, `meta[n]` leads from `link[n]` to the next, and the last has the keys.
local SETUP = [[
local link, meta = {}, {}
link[DEPTH + 1] = {10, x = 1, m = function() return 1 end}
for n = DEPTH, 1, -1 do
  local object = {}
  if n == USERDATA then object = io.tmpfile() object:close() end
  meta[n] = {EVENT = link[n + 1]}
  link[n] = debug.setmetatable(object, meta[n])
end
local o, last, other = link[1], link[DEPTH + 1], {20, x = 2, m = function() return 2 end}
local function store(i) o.x = i return (last.x == i and 1 or 0) + (other.x == i and 10 or 0) end
local function lengthen(by)
  for _ = 1, by do other = setmetatable({}, {EVENT = other}) end
  return other
end
]]

local changes = {
  "rawset(link[AT], 'x', 3) rawset(link[AT], 1, 30) rawset(link[AT], 'm', rawlen)",
  "meta[AT].EVENT = other", "meta[AT].EVENT = nil", "meta[AT].EVENT = function(_, k) return other[k] end",
  "meta[AT].EVENT = 'text'", "meta[AT].EVENT = io.stdin", "meta[AT].EVENT = link[1]", "meta[AT].EVENT = lengthen(20)",
  "meta[AT].EVENT = lengthen(2001 - AT)", "debug.setmetatable(link[AT], nil)",
  "debug.setmetatable(link[AT], {EVENT = other})", "last.x, last[1], last.m = nil setmetatable(last, {EVENT = other})",
}

for _, access in ipairs {{"__index", "o.x"}, {"__index", "o[1]"}, {"__index", "o:m()"}, {"__newindex", "store(i)"}} do
  for _, chain in ipairs {{DEPTH = 3, USERDATA = 0}, {DEPTH = 3, USERDATA = 2}, {DEPTH = 17, USERDATA = 0}} do
    chain.EVENT = access[1]
    matrix.rows(("%s, %d links, userdata at %d"):format(access[2], chain.DEPTH, chain.USERDATA), function(row)
      for _, at in ipairs(chain.DEPTH == 3 and chain.USERDATA == 0 and {1, 3} or {chain.DEPTH}) do
        chain.AT = at
        for _, change in ipairs(changes) do
          late_change(row, SETUP:gsub("%u%u+", chain), access[2], (change:gsub("%u%u+", chain)))
        end
      end
    end)
  end
end
