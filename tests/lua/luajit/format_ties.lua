-- Exact ties round away from zero.
print(string.format("%.2f %.0f %.0f", 0.125, 0.5, 2.5), 1234567890123.25, 9007199254741050, 1000000000000050)
-- flags: --luajit
-- oracle: luajit2
