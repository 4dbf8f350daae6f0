-- The utf8 library on valid, overlong, truncated and out-of-range sequences.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local subjects = {
  "", "abc", "a\u{E9}\u{4E2D}\u{1F600}", "\0\u{7F}\u{80}", "\u{D7FF}\u{D800}\u{DFFF}\u{E000}", "\u{10FFFF}\u{110000}",
  "\u{3FFFFFF}\u{7FFFFFFF}", "\x80", "a\x80", "\u{E9}\x80b", "\xC0\x80", "\xE0\x9F\xBF", "\xF0\x8F\xBF\xBF", "a\xE4\xB8",
  "\xE4a", "\xFE\x80\x80\x80\x80\x80\x80", "\xFF",
}
local positions = matrix.list(nil, 0, 1, 2, 3, 4, 11, 12, -1, -3, -11, math.maxinteger, math.mininteger)
local ranges = matrix.product(subjects, positions, positions)

for _, source in ipairs {
  "utf8.len(a, b, c)", "utf8.len(a, b, c, true)", "utf8.codepoint(a, b, c)", "utf8.codepoint(a, b, c, true)", "utf8.offset(a, b, c)",
} do
  matrix.sweep(source, ranges)
end
matrix.sweep("local t = {} for at, code in utf8.codes(a, b) do t[at] = code end return t", matrix.product(subjects, {false, true}))
matrix.sweep("utf8.codes('')(a, b)", matrix.product(subjects, positions))
matrix.sweep("a:gsub(utf8.charpattern, '<%0>')", matrix.product(subjects))

local codes = matrix.list(0, 0x7F, 0x80, 0x7FF, 0x800, 0xD800, 0xFFFF, 0x10000, 0x10FFFF, 0x110000, 0x1FFFFF, 0x200000, 0x3FFFFFF,
  0x4000000, 0x7FFFFFFF, 0x80000000, (1 << 32) + 65, -1, math.mininteger, 65.0, 1.5, "66", nil)
matrix.sweep("utf8.char(a)", matrix.product(codes))
matrix.sweep("utf8.char(a, b)", matrix.product(codes, codes))

matrix.rows("every first byte by second byte and length", function(row)
  for first = 0x7F, 0xFF do
    for _, second in ipairs {0x7F, 0x80, 0x84, 0x88, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0} do
      for rest = 0, 4 do
        local text = string.char(first, second) .. ("\x80"):rep(rest)
        row(text, utf8.len(text) or false, utf8.len(text, 1, -1, true))
      end
    end
  end
end)
