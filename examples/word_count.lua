-- Counts the words of a file, or of this one: `perilune examples/word_count.lua [FILE]`.
local counts = {}
for line in io.lines(arg[1] or arg[0]) do
  for word in line:lower():gmatch("%a+") do
    counts[word] = (counts[word] or 0) + 1
  end
end

local words = {}
for word in pairs(counts) do words[#words + 1] = word end
table.sort(words, function(a, b)
  if counts[a] ~= counts[b] then return counts[a] > counts[b] end
  return a < b
end)
for rank = 1, math.min(5, #words) do
  print(("%4d  %s"):format(counts[words[rank]], words[rank]))
end
