-- Runs several programs in one process, putting back the library that each may have changed.
local has_stats, stats = pcall(require, "jit.stats")
local next, pcall, print, load, rawget = next, pcall, print, load, rawget
local saved = {}
for _, library in next, { _G, math, string, table, getmetatable("") } do
  saved[library] = {}
  for name, value in next, library do saved[library][name] = value end
end

local function run(seed, source)
  print("\n== seed " .. seed)
  local program, message = load(source, "@seed.lua")
  if not program then return print("== does not compile: " .. message) end
  local compiled, deopts
  if has_stats then compiled, deopts = stats() end
  local ok, failure = pcall(program)
  if has_stats then
    local compiled_after, deopts_after = stats()
    io.stderr:write("== stats ", compiled_after - compiled, " ", deopts_after - deopts, "\n")
  end
  if not ok then print("== failed", failure) end
  for library, contents in next, saved do
    for name, value in next, library do
      if rawget(contents, name) ~= value then library[name] = contents[name] end
    end
  end
end

