-- Fennel's bootstrap compiler compiles Fennel's sources.
local util = dofile(arg[0]:match("^(.*/)") .. "util.lua")
local fennel = dofile("bootstrap/fennel.lua")
local names = arg[2] and { arg[2] } or { "compiler", "specials", "parser", "utils", "view", "repl", "friend", "binary" }
for _ = 1, tonumber(arg[1] or 1) do
  local lines = 0
  for _, n in ipairs(names) do
    local name = "src/fennel/" .. n .. ".fnl"
    local out = fennel.compileString(
      util.read(name),
      { filename = name, ["compiler-env"] = _G, allowedGlobals = false, useMetadata = false }
    )
    lines = lines + select(2, out:gsub("\n", ""))
  end
  print(lines)
end
