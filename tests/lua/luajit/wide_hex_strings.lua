-- A hexadecimal string in arithmetic is a double, and does not wrap.
print("0xffffffffffffffff" + 0, "0x8000000000000000" * 1, tonumber"0xffffffffffffffff")
-- flags: --luajit
-- oracle: luajit2
