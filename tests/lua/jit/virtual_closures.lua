-- A closure that is only called is never allocated, until something needs it.
local function apply(f, ...) return f(...) end
local uses = {
  "s = s + add(1)", "s = s + apply(add, 2)", "if i == 55 then kept[1] = add end", "if i == 55 then v = 0.5 end s = s + add(1)",
  "for j = 1, 2 do s = s + add(j) end", "s = s + (function() return add(3) end)()", "s = s + #select(2, pcall(add, i == 55 or 1), '')",
  "if i == 55 then debug.setupvalue(add, 1, 1000) end s = s + add(1)", "kept[i % 2 + 1] = function() return v end s = s + add(1)",
  "if i == 55 then kept[1] = select(2, debug.getlocal(1, 9)) end", "s = s + coroutine.wrap(add)(1)",
}
for _, use in ipairs(uses) do
  print(pcall(load([[
    local apply, kept, s = ..., {}, 0
    for i = 1, 60 do
      local v = i
      local function add(n) v = v + n return v end
      ]] .. use:gsub("#select%(2, (pcall%b()), ''%)", "(%1 and 1 or 100)") .. [[

      s = s + v
    end
    return s, kept[1] and kept[1](1), kept[1] and kept[1](1)]], "=loop"), apply))
end

-- One closure of several is taken for a constant, with what it has captured.
local function scaler(factor) return function(x) return x * factor end, function(new) factor = new end end
local double, change = scaler(2)
local current, sum = double, 0
scaler(0)
for i = 1, 300 do
  sum = sum + current(i)
  if i == 150 then change(3) elseif i == 250 then current = scaler(5) end
end
print(sum)

do -- A table that is never made holds a closure that is never made, and both die before two paths meet.
  local sum = 0
  for i = 1, 3000 do
    do
      local n = i
      local object = { get = function() return n end }
      sum = sum + object.get()
    end
    sum = sum + (("text"):byte(i % 8) or -1)
  end
  print(sum)
end
