-- `jit.p`: a profile of part of a run, with LuaJIT's options.

local profile = require "jit.profile"

local ACTIVITIES = {
  N = "Compiled", I = "Interpreted", C = "C code", G = "Garbage Collector", J = "JIT Compiler",
}

local session

local function parse(mode)
  local options = {
    interval = mode:match("i%d*") or "",
    minimum = tonumber(mode:match("m(%d+)")) or 3,
    is_raw = mode:find("r"),
    is_folded = mode:find("G"),
  }
  mode = mode:gsub("[im]%d*", "")
  local depth = tonumber(mode:match("%-?%d+")) or (options.is_folded and -100 or 1)
  local place = mode:match("[fFl]") or not mode:find("[vz]") and "f"
  local separator = options.is_folded and ";" or depth < 0 and " > " or " < "
  options.groups = {}
  for letter in mode:gmatch("[vz]") do
    local zone = letter == "z" and require "jit.zone"
    options.groups[#options.groups + 1] = function(_, activity)
      return zone and (zone:get() or "(none)") or ACTIVITIES[activity]
    end
  end
  if place then
    local format = (mode:find("p") and "p" or "") .. place .. "Z" .. separator
    options.groups[#options.groups + 1] = function(thread) return profile.dumpstack(thread, format, depth) end
  end
  return options
end

local function new_node() return {count = 0, children = {}} end

local function write(output, options, node, indent)
  local names = {}
  for name in pairs(node.children) do names[#names + 1] = name end
  table.sort(names, function(a, b)
    local first, second = node.children[a].count, node.children[b].count
    return first > second or first == second and a < b
  end)
  for _, name in ipairs(names) do
    local child = node.children[name]
    local percent = math.floor(100 * child.count / node.count + 0.5)
    if options.is_folded then
      output:write(name, " ", child.count, "\n")
    elseif percent >= options.minimum then
      local share = options.is_raw and ("%5d"):format(child.count) or ("%2d%%"):format(percent)
      output:write(indent, share, "  ", name, "\n")
      write(output, options, child, indent .. "  -- ")
    end
  end
end

local function stop()
  if not session then return end
  profile.stop()
  local ended = session
  session = nil
  if ended.root.count == 0 and not ended.options.is_folded then ended.output:write("[No samples collected]\n") end
  write(ended.output, ended.options, ended.root, "")
  if ended.output == io.stdout then ended.output:flush() else ended.output:close() end
end

-- An object whose finalizer writes the profile of a run that never calls `stop`.
local function new_guard()
  local newproxy = rawget(_G, "newproxy")
  if not newproxy then return setmetatable({}, {__gc = stop}) end
  local guard = newproxy(true)
  getmetatable(guard).__gc = stop
  return guard
end

local guard

local function start(mode, name)
  stop()
  name = name or os.getenv("LUAJIT_PROFILEFILE")
  local options, root = parse(mode or "f"), new_node()
  session = {options = options, root = root, output = name and name ~= "-" and assert(io.open(name, "w")) or io.stdout}
  guard = guard or new_guard()
  profile.start(options.interval, function(thread, samples, activity)
    local node = root
    node.count = node.count + samples
    for _, group in ipairs(options.groups) do
      local key = group(thread, activity)
      node.children[key] = node.children[key] or new_node()
      node = node.children[key]
      node.count = node.count + samples
    end
  end)
end

return {start = start, stop = stop}
