-- Pipelines of luafun's iterators.
local fun = dofile("fun.lua")
local total, words = 0, {}
for i = 1, 1000 do
  words[i] = "w" .. i
end
for _ = 1, tonumber(arg[1]) do
  total = total
    + fun
      .range(5000)
      :map(function(x) return x * x % 1000 end)
      :filter(function(x) return x % 3 == 0 end)
      :reduce(fun.operator.add, 0)
  total = total + #fun.zip(fun.range(1000), words):take(900):map(function(i, w) return #w + i end):totable()
  total = total + fun.chain(words, words):enumerate():drop(10):length()
  total = total + fun.iter(words):map(string.len):max()
end
print(total)
