-- A closure is compiled while the frame that owns its variable waits, and has yet to assign to it.
local CASE = [[
  local x, one = 1, 1
  local function get() return x end
  local function heat() for _ = 1, 1500 do get() end return 2 end
  local events = {}
  for name in ("add sub mul div mod pow idiv band bor bxor shl shr unm bnot len concat lt index call close"):gmatch("%%a+") do
    events["__" .. name] = heat
  end
  local o = setmetatable({}, events)
  %s
  return x, get()
]]

local statements = {
  "x = -o", "x = ~o", "x = #o", "x = o.key", "x = o[1]", "x = o()", "x = o .. 'text'", "x = o < 1 and 2",
  "for v in heat do x = v break end",
  "do local _ <close> = o end x = 2",
  "xpcall(error, heat) x = 2",
  "o = setmetatable({}, { __gc = heat }) o = nil collectgarbage() x = 2",
  "coroutine.wrap(heat)() x = 2",
  "for i = 1, 2 do x = i heat() end",
  "debug.sethook(function() if debug.getinfo(2, 'f').func == heat then debug.sethook() end end, 'c') x = o + 1",
  "::again:: x = one ::later:: if one == 2 and x == 1 then goto again end heat() one = one + 1 if one == 2 then goto later end",
}
for operator in ("+ - * / % ^ // & | ~ << >>"):gmatch("%S+") do
  for _, form in ipairs { "x = o %s 1", "x = 1 %s o", "x = o %s 1.5", "x = o %s one", "x = x %s o" } do
    statements[#statements + 1] = form:format(operator)
  end
end

for _, statement in ipairs(statements) do
  local case = assert(load(CASE:format(statement)))
  print(statement, case())
  print("stripped", load(string.dump(case, true))())
end
