-- With no descriptor left, `io.open` collects. If a finalizer then closes the coroutine, the file is not touched.
-- oracle: none
-- flags: --lua55
-- skip on windows: it has no `ulimit`
if not arg[1] then
  local program = os.getenv "EMULATED_RESPAWN" or arg[-1]
  os.exit(os.execute(("ulimit -n 50 && exec '%s' --lua55 '%s' crowded"):format(program, arg[0])) or false)
end

local path, held, steps = os.tmpname(), {}, 0
assert(io.open(path, "w")):write("precious"):close()
local function truncate(name)
  io.open(name, "w")
  steps = steps + 1
end
for _ = 1, 5000 do truncate "" end

-- luacheck: ignore 231
local object = setmetatable({}, {__gc = function() held[1]:close() coroutine.close() end})
repeat
  local file = io.open "/dev/null"
  held[#held + 1] = file
until not file
print(coroutine.resume(coroutine.create(function() object = nil truncate(path) end)))
print(steps, assert(io.open(path)):read "a")
os.remove(path)
