-- oracle: none
local T, v, pi = math.transform, math.vector3, math.pi
local function near(a, b) return (type(a) == "number" and math.abs(a - b) or #(a - b)) < 1e-5 end
local function is_nan(x) return x ~= x end

local point = v(1, 2, 3)
assert(T.identity * point == point and T.move(1, 1, 1) * point == v(2, 3, 4) and T.scale(point):apply(point) == v(1, 4, 9))
assert(T.move(point) * T.scale(2, 2, 2) * point == v(3, 6, 9) and T.scale(2, 2, 2) * T.move(point) * point == v(4, 8, 12))
assert(near(T.rotate(pi / 2, v(0, 0, 5)) * v(1, 0, 0), v(0, 1, 0)) and T.rotate(1, v(0, 1e-8, 0)) == T.identity)
assert(near(T.rotateZ(pi / 2) * v(0, 1, 0), v(1, 0, 0)) and near(T.rotateX(pi / 2) * v(0, 1, 0), v(0, 0, -1)))
assert(near(T.rotateY(pi / 2) * v(1, 0, 0), v(0, 0, 1)))
assert(not pcall(function() (T.identity * math.immutableVector3(1, 2, 3)).x = 0 end))

local turn = T.rotateZ(0.3) * T.rotateX(-0.4)
local whole = T.move(4, 5, 6) * turn * T.scale(2, 3, 4)
for _, t in ipairs { turn, whole } do
  local pitch, yaw = t:getAnglesXZ()
  assert(near(t:inverse() * (t * point), point))
  assert(near(t:getYaw(), 0.3) and near(t:getPitch(), -0.4) and near(pitch, -0.4) and near(yaw, 0.3))
end
local z, y, x = (T.rotateX(0.2) * T.rotateY(-0.5) * T.rotateZ(1.1)):getAnglesZYX()
assert(near(z, 1.1) and near(y, -0.5) and near(x, 0.2))

assert(select(2, pcall(T.identity.inverse, T.scale(1, 0, 1))) == "transform is not invertible")
assert(is_nan((T.scale(0 / 0, 0, 1):inverse() * point).x) and is_nan((T.rotate(1, v(0 / 0, 0, 0)) * point).y))
assert(is_nan(T.rotateZ(0 / 0):getYaw()) and is_nan(T.rotateX(0 / 0):getPitch()))
for _, call in ipairs {
  function() return T.move(1, 2) end, function() return T.move(1, 2, 3, 4) end, function() return T.scale(2) end,
  function() return T.rotateX() end, function() return turn * math.vector2(1, 2) end, function() return point * turn end,
  function() turn.x = 1 end, function() return math.box(point) end, function() return math.box(turn, point) end,
} do
  assert(not pcall(call))
end

print(T.rotateZ(pi / 2))
print(T.identity * T.rotate(1, v(1, 0, 0)) * T.rotate(1, v(1, 0, 0)))
print(T.move(6, 22, 18) * T.scale(0.5, 1, 0.5))
print(T.move(1, 0, 0) * T.rotate(1, v(0, 1, 0)) * T.scale(2, 2, 2))
print(T.move(0, 0, 0), T.scale(0, 0, 2), T.scale(-1, 1, 1))

local box = math.box(v(10, 20, 30), v(1, 2, 3))
print(box, box.center, box.halfSize, box.transform, box.other)
print(table.unpack(box.vertices))
assert(box.vertices ~= box.vertices and not pcall(function() box.vertices[1].x = 0 end) and box == math.box(box.transform))
local turned = math.box(whole)
assert(turned.center == v(4, 5, 6) and near(turned.halfSize, v(2, 3, 4)))
assert(near(turned.vertices[2], whole * v(1, -1, -1)) and near(turned.transform * point, whole * point))
assert(math.box(point, v(math.huge, 1, 1)).vertices[7] == v(math.huge, 3, 4))
