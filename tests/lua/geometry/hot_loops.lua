-- oracle: none
-- Each loop must give the same when it is compiled as when it is not.
local jit = require "jit"

local PRELUDE = [[
  local v2, v3, v4, frozen = math.vector2, math.vector3, math.vector4, math.immutableVector3
  local a, b, p, q, s, kept = v3(1, 2, 3), frozen(0.1, -0.2, 0.3), v2(1, 0), v4(1, 2, 3, 4), 0, {}
  for i = 1, 700 do %s end
  return table.concat({ tostring(a), tostring(b), tostring(p), tostring(q), ("%%a"):format(s), tostring(kept[1]),
    tostring(kept[2]), tostring((pcall(function() a.x = 0 end))) }, " ")
]]

for _, body in ipairs {
  "a = a + b * 0.1 - a / 7",
  "a = b + a; b = -(0.5 * b)",
  "s = s + a * b + a:dot(a) + #a + a:length() + b:length2() + q * q + #p",
  "a = (a ^ b):normalize() + a:cross(v3(i, 0.3, 1)):normalize()",
  "local unit, length = (a * (i % 2)):normalize(); s = s + length + unit.z",
  "a = a:emul(v3(1.001, 1, 0.999)):ediv(v3(1, 1.002, 1))",
  "p = p:rotate(0.01 * i); q = q.wxyz + p.xy01; a = a.zxy; s = s + q.w + (a.other or 1)",
  "a.x = a.x + 0.1; a.z = i; s = s + a.x",
  "a = a + b; a.y = a.y * 0.5; local alias = a; alias.z = i; s = s + a.z",
  "if i % 3 == 0 then a = a + b elseif i % 3 == 1 then a = a * 0.75 end",
  "a = a + b; if i % 2 == 0 then a.x = 0.1 end",
  "a = a + b; if i % 100 == 0 then kept[1] = a end; a.x = i",
  "local old = a; a = a + b; if i > 600 then kept[2] = old; old.y = 0 end",
  "a = a + b; kept[1] = kept[1] or a; if i == 650 then q = a; a.x = 5 end; s = s + q.x",
  "a = a * 0.5 + b; b = a; a.x = a.x + 1; s = s + b.x",
  "a, b = b + a * 0.25, a * 0.5",
  "if a + b == v3(1.1, 1.8, 3.3) or a == b or a == p then s = s + 1 end; if i == 500 then a = a * (0 / 0) end",
  "a = a * (i < 600 and 1 or 1.01); if i == 650 then a = v2(1, 2) end",
  "s = s + (a * (i < 650 and b or 2) == 1 and 1 or 2)",
  "for j = 1, 3 do a = a + b * j end; p = p * 0.999",
  "if not pcall(function() return a + (i < 650 and b or p) end) then s = s + 1 end",
  "a = a + b; if i == 650 then s = select(2, debug.getlocal(1, 5)).x end",
} do
  local source = PRELUDE:format(body)
  local interpreted, compiled = assert(load(source)), assert(load(source))
  jit.off(interpreted, true)
  local expected, actual = interpreted(), compiled()
  assert(expected:gsub("-nan", "nan") == actual:gsub("-nan", "nan"), body .. "\n" .. expected .. "\n" .. actual)
end

-- A vector's metatable does not make a file a vector.
local vector, impostor = math.vector3(1, 2, 3), io.tmpfile()
impostor:close()
debug.setmetatable(impostor, debug.getmetatable(vector))
print(pcall(function()
  local sum = 0
  for i = 1, 700 do sum = sum + (i < 700 and vector or impostor).z end
end) == false)
