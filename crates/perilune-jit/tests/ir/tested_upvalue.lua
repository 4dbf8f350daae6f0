-- An upvalue that is only tested needs no guard on its type. One that is used has it.
local flag, count = 1, 0
local function f() if flag then count = count + 1 end end
local function set(value) flag = value end
for i = 1, 12 do set(i) f() end
return f
