-- Registers that a compiler could take for dead, or for unshared. Each case runs as written and with no debug tables.
local cases = {}

-- A vararg assigned to an early local leaves the later registers alone.
function cases.vararg_into_local(...)
  local first, total = nil, 0
  for i = 1, 3000 do
    first = (...)
    total = total + i
  end
  return first, total
end

-- A loop at the very top of a function keeps the parameters that it has not read yet, through collections.
function cases.loop_at_entry()
  local function count_down(left, unread)
    while left > 0 do left = left - #tostring({ left } and "x") end
    return unread[1]
  end
  local total = 0
  for i = 1, 3000 do total = total + count_down(20, { i }) end
  return total
end

-- A register that one closure captures is later the function slot of an inlined call.
function cases.reused_register()
  local function parity(n) return n & 1 end
  local function outer(n) return parity(n + 1) end
  local total = 0
  for i = 1, 3000 do
    total = total + outer(i) + (i == 2500 and #debug.traceback() * 0 or 0)
    local captured = i
    local function read() return captured end
    total = total + read()
  end
  return total
end

-- A new table escapes on the way to a lookup that misses.
function cases.escape_then_miss()
  local misses = 0
  for i = 1, 3000 do
    if ({ i, "two" })[i % 4] == nil then misses = misses + 1 end
  end
  return misses
end

-- A frame that has moved above its varargs returns from its very first register.
function cases.return_from_first_register()
  local function counted(...) return select("#", ...), ... end
  local list, total = { 1, 2, 3, 4 }, 0
  for i = 1, 3000 do total = total + counted(table.unpack(list, 1, i % 5)) end
  return total
end

for _, name in ipairs {
  "vararg_into_local", "loop_at_entry", "reused_register", "escape_then_miss", "return_from_first_register",
} do
  print(name, cases[name]("a", "b"))
  print(name, load(string.dump(cases[name], true))("a", "b"))
end
