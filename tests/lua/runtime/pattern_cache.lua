-- Compiled patterns are shared and cached. None of that may show.

-- One text, read in turn by functions that disagree about it.
for _ = 1, 2 do
  print(("a^a"):find("^a"), ("b^a"):match("^a"), ("b^a"):gmatch("^a")(), ("a^a"):gsub("^a", "x"))
  print(("f(x)"):find("x)"), pcall(string.match, "f(x)", "x)"))
end

-- More patterns than the cache holds, with an old one in use throughout.
local found = 0
for n = 1, 5000 do
  local text = "k" .. n .. "=v"
  if text:match("^k" .. n .. "=(%a)") == "v" and text:match("%d+") == tostring(n) then found = found + 1 end
end
print(found)

-- A replacement that uses the pattern which called it.
local PAIR = "(%w+)=(%w+)"
print(("a=1 b=2"):gsub(PAIR, function(key, value)
  return (("x=y"):gsub(PAIR, "%2%1")) .. value .. key
end))

-- Iterators over one pattern, taken in turns.
local first, second = ("a=1 b=2"):gmatch(PAIR), ("c=3 d=4"):gmatch(PAIR)
for _ = 1, 2 do
  print(first())
  print(second())
end

-- Finalizers that use a pattern while a long match of it is under way.
local SLOW = "(a*)(a*)%1%2b"
local subject = ("a"):rep(61) .. "b"
for _ = 1, 3 do
  for _ = 1, 50 do setmetatable({}, { __gc = function() ("aab"):find(SLOW) end }) end
  local _ = ("x"):rep(1 << 20)
  local start, _, left, right = subject:find(SLOW)
  print(start, #left, #right)
end
