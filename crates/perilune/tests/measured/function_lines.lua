-- Functions, called and not, whose first and last lines also run when they are defined.
local function f()
  return 1
end
f()
local M = {}
function M.unused()
  return function()
    return 2
  end
end
function M.short() return 3 end
M.first, M.second = function() return 4 end, function()
  return 5
end
M.first()
function M.empty()
end
function M.outer()
  local function inner()
    return 6
  end
  return inner
end
M.outer()
return function() end
