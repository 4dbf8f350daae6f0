-- One function with a chain of 4,000 `elseif`s, each of which is taken.
local s = { "local x = 0 for i = 1, 20000 do local k = i % 4000 if k == 0 then x = x + 1" }
for i = 1, 4000 do
  s[#s + 1] = ("elseif k == %d then x = x + %d"):format(i, i)
end
print(load(table.concat(s, "\n") .. " end end return x")())
