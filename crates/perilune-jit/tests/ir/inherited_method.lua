-- A method two classes up is a constant, behind one guard of the metatable.
local Base = {}
Base.__index = Base
function Base.answer() return 42 end
local Class = setmetatable({}, Base)
Class.__index = Class
local function f(object) return object:answer() + 1 end
for _ = 1, 12 do f(setmetatable({}, Class)) end
return f
