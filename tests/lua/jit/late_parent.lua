-- A class that a hot loop has found to lack a key gains, changes and loses a parent.

local Class = {}
Class.__index = Class
local object = setmetatable({}, Class)
local parents = {[400] = {__index = {value = 1}}, [800] = {__index = {value = 1000}}, [1200] = false}

local function read() return object.value or 0 end

local sum = 0
for i = 1, 1600 do
  sum = sum + read()
  if parents[i] ~= nil then setmetatable(Class, parents[i] or nil) end
  if i % 400 == 0 then print(i, sum) end
end
