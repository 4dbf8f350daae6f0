-- `jit.zone`: a stack of names, by which `jit.p` can group its samples.

local zone = {}

local methods = {}

function methods:get() return self[#self] end

function methods:flush()
  for index = #self, 1, -1 do self[index] = nil end
end

local function enter_or_leave(self, name)
  if name then
    self[#self + 1] = name
    return
  end
  local left = assert(self[#self], "empty zone stack")
  self[#self] = nil
  return left
end

return setmetatable(zone, {__index = methods, __call = enter_or_leave})
