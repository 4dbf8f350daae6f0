-- Jumps forward, backward and out of nested blocks.

for i = 1, 3 do
  for j = 1, 3 do
    if j == 2 then goto next_j end
    if i == 2 then goto next_i end
    if i + j == 6 then goto done end
    io.write(i, j, " ")
    ::next_j::
  end
  io.write("| ")
  ::next_i::
end
::done::
print()

do
  local state, steps = 27, 0
  ::test::
  if state == 1 then goto stop elseif state % 2 == 1 then goto odd end
  ::even::
  state, steps = state // 2, steps + 1
  goto test
  ::odd::
  state, steps = state * 3 + 1, steps + 1
  goto even
  ::stop::
  print(steps)
end

-- A loop with two entries, which no structured statement can express.
local function two_entries(start_in_middle)
  local sum, i = 0, 0
  if start_in_middle then goto middle end
  ::top::
  sum = sum + i
  ::middle::
  i = i + 1
  sum = sum + (i == 400 and 0.5 or 1)
  if i < 500 then goto top end
  return sum
end
print(two_entries(false), two_entries(true))

do
  local rounds = 0
  ::again::
  local fresh
  print(fresh)
  fresh, rounds = "set", rounds + 1
  if rounds < 2 then goto again end
end
