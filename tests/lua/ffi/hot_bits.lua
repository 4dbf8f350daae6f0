-- oracle: none
-- Lua 5.4's bitwise operators on `uint64_t` in hot loops give the bits that they give on integers.
local ffi = require "ffi"

local u64, i64 = ffi.typeof("uint64_t"), ffi.typeof("int64_t")

for _, expression in ipairs {"a & b", "a | b", "a ~ b", "~a", "a << n", "a >> n", "(a ~ b) >> 3 & 0xff"} do
  local source = "local a, b, n = ... return " .. expression
  local on_integers, on_cdata, agreed, a = load(source), load(source), 0, 88172645463325252
  for turn = 1, 1500 do
    local b = a * 6364136223846793005 + 1
    -- The last counts are beyond a word, or negative.
    local n = turn <= 1400 and turn % 64 or 3 * (turn - 1450)
    if tonumber(i64(on_cdata(u64(a), u64(b), n))) == on_integers(a, b, n) then agreed = agreed + 1 end
    a = b
  end
  print(expression, agreed)
end
