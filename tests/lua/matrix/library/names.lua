-- Every name that a script can reach: the globals, the libraries and the built-in metatables.
-- flags: --pure

local function sorted_keys(t)
  local keys = {}
  for key in pairs(t) do keys[#keys + 1] = key end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

-- Breadth first, so that each table is listed under its shortest path.
local queue = {{"_G", _G}, {"string metatable", getmetatable("")}, {"file metatable", getmetatable(io.stdout)}}
local seen = {[_G] = "_G", [arg] = "arg"}
for _, entry in ipairs(queue) do
  local path, t = entry[1], entry[2]
  print(("== %s, metatable %s"):format(path, type(debug.getmetatable(t))))
  for _, key in ipairs(sorted_keys(t)) do
    local value = t[key]
    print(key, math.type(value) or type(value), type(value) == "table" and seen[value] or "")
    if type(value) == "table" and not seen[value] then
      seen[value] = path .. "." .. key
      queue[#queue + 1] = {seen[value], value}
    end
  end
end

print(_VERSION, math.pi, math.huge, math.maxinteger, math.mininteger, ("%q %q"):format(package.config, utf8.charpattern))
for _, sample in ipairs {false, 0, print, (coroutine.running())} do print(type(sample), debug.getmetatable(sample)) end

local registry = debug.getregistry()
print(registry[1] == coroutine.running(), registry[2] == _G, registry._LOADED == package.loaded)
print(registry._PRELOAD == package.preload, registry["FILE*"] == getmetatable(io.stdout))
print(registry._IO_input == io.stdin, registry._IO_output == io.stdout)
print(pairs({}) == next, ipairs({}) == ipairs({}), math.atan == math.atan2)
for _, name in ipairs {"ffi", "jit", "bit", "table.new"} do
  package.path, package.cpath = "", ""
  print(name, (pcall(require, name)))
end
