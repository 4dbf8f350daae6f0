-- The first two arguments and the first result travel in registers, whoever calls and whoever returns.
local function show(...) return select("#", ...) .. ":" .. table.concat({ tostring((...)), tostring((select(2, ..., nil))) }, ",") end
local padding = ("x = x or nil "):rep(150)
-- Too long to be inlined.
local function large(parameters, result) return load("return function(" .. parameters .. ") local x " .. padding .. " return " .. result .. " end")() end
local callees = {
  large("", ""), large("a", "a"), large("a, b", "b, a"), large("a, b, c", "c, b, a"), large("...", "..."),
  large("a, ...", "select('#', ...), a"), large("a, b, c, ...", "c, ..."), large("a", "1.5, a"), large("a, b", "type(b)"),
}
local values = { 1, 2.5, "three", false }
for number, callee in ipairs(callees) do
  local tail = load("local f = ... return function(...) local x " .. padding .. " return f(...) end")(callee)
  local seen = {}
  for round = 1, 120 do
    local count = round % 5
    local one, two = callee(table.unpack(values, 1, count))
    seen[count + 1] = table.concat({
      show(callee()), show(callee(0.5)), show(callee(nil, "b")), show(one, two), show((callee(1, 2, 3))),
      show(tail(table.unpack(values, 1, count))), show(select(2, pcall(callee, table.unpack(values, 1, count)))),
    }, " ")
  end
  print(number, table.concat(seen, " | "))
end

-- Arguments that have never been in their slots survive a stack that moves, a collection and an exit.
local function descend(list, depth)
  if depth == 0 then
    collectgarbage()
    return select(2, debug.getlocal(2, 1))[1]
  end
  return descend({ list[1] + 1 }, depth - 1) + list[1] % 2
end
for _, depth in ipairs { 3, 3, 3, 30, 30, 700 } do print(descend({ depth == 30 and 0.5 or 0 }, depth)) end
