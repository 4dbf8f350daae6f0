-- String and number literals, comments and precedence.

local function bytes(s) print(table.concat({s:byte(1, -1)}, " ")) end

bytes "\a\b\f\n\r\t\v\\\"\'"
bytes "\0\00\000\0001\65\255\x00\xfF\x410"
bytes "\u{0}\u{7F}\u{80}\u{7FF}\u{800}\u{D800}\u{10FFFF}\u{7FFFFFFF}"
bytes "a\
b\z

       c\z"
bytes [[

\n]]
bytes [==[]]]=]]==]
bytes [[--[[]]

print(1 --[[ inline ]] + --[==[ ]]
]==] 2) --[ not a long comment
---[[ nor this
print "between"
--]]

print(0xA, 0Xa.8, 0x.1p4, 0x1P-1, 1e2, 1E+2, 3., .5e1, 007, 0xe+1)
print(9223372036854775807, 9223372036854775808, -9223372036854775808, 0xFFFFFFFFFFFFFFFF, 0x10000000000000002, 1e309)
print(0, 0.0, -0, -0.0, 100000, 100000.0, 2 ^ 53, 9007199254740992, 1e15, 123456789012345.0)

print(2 ^ 3 ^ 2, -2 ^ 2, 2 ^ -1, not 1 == 2, 1 .. 2 + 3, 1 + 2 << 3, 1 | 2 ~ 3 & 4, 7 // 2 * 2, 7 - 2 - 1, 2 * 7 % 4)
print(1 < 2 == true, nil or false and 1, -#"ab" + 1, ~0 >> 63)
