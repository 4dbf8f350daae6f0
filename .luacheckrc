std = "lua54"
max_line_length = 120

-- Tests do on purpose what a linter warns of.
exclude_files = { "target", "**/tests/**" }

-- Benchmarks also run on LuaJIT.
files["bench"] = { std = "max", max_line_length = 140 }

-- The fuzzer appends the code that uses these files' locals.
files["xtask/src/fuzz"] = { ignore = { "211", "221", "231" } }

-- It fills in the library for the programs that follow it.
files["xtask/src/fuzz/rules/luajit.lua"] = { std = "max", allow_defined = true, ignore = { "12.", "131" } }
