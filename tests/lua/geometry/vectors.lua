-- oracle: none
local v2, v3, v4, frozen = math.vector2, math.vector3, math.vector4, math.immutableVector3
local function is_mutable(v) return (pcall(function() v.x = v.x end)) end
local function fails(f, message)
  local ok, problem = pcall(f)
  assert(not ok and problem:find(message, 1, true), problem)
end

local a, b = v3(1, 2.5, 3), frozen(4, 5, 6)
assert(tostring(a) == "(1, 2.5, 3)" and tostring(v2(0.1, -0.0)) == "(0.100000001490116119384765625, -0)")
assert(a + b == v3(5, 7.5, 9) and a - b == v3(-3, -2.5, -3) and -a == v3(-1, -2.5, -3))
assert(a * 2 == v3(2, 5, 6) and 2 * a == a * 2 and a / 2 == v3(0.5, 1.25, 1.5))
assert(a * b == 34.5 and a:dot(b) == 34.5 and v4(1, 2, 3, 4) * v4(1, 1, 1, 1) == 10)
assert(a ^ b == v3(0, 6, -5) and a:cross(b) == a ^ b and v2(1, 2).cross == nil and a.rotate == nil)
assert(#v2(3, 4) == 5 and v3(2, 3, 6):length() == 7 and a:length2() == 16.25 and math.type(a.x) == "float")
assert(a:emul(b) == v3(4, 12.5, 18) and b:ediv(v3(2, 2, 4)) == v3(2, 2.5, 1.5))
assert(#(v2(1, 0):rotate(math.pi / 2) - v2(0, 1)) < 1e-7)
local unit, length = v2(0, -4):normalize()
assert(unit == v2(0, -1) and length == 4)
unit, length = v3(0, 0, 0):normalize()
assert(unit == v3(0, 0, 0) and length == 0)

assert(is_mutable(a + b) and not is_mutable(b + a) and not is_mutable(2 * b) and is_mutable(a.xy) and not is_mutable(b.xy))
assert(b == v3(4, 5, 6) and a ~= b and v2(1, 2) ~= v3(1, 2, 0) and a ~= io.stdout and a ~= 1)
assert(a.is(b) and not a.is(v2(1, 2)) and not a.is {} and not a.is() and v4(0, 0, 0, 0).is(a.xyz1))
assert(a.zyx == v3(3, 2.5, 1) and a.xy01 == v4(1, 2.5, 0, 1) and a.xx == v2(1, 1) and a["1"] == 1)
assert(a.w == nil and a.xyzxy == nil and a[""] == nil and a[1] == nil and a.swizzle == nil and v2(1, 2).xz == nil)

local alias = a
a.y = 2 ^ 24 + 1
assert(alias.y == 2 ^ 24, "components are single-precision")

local nan, infinite = v3(0 / 0, 1, 2), v2(1e39, 0)
assert(nan ~= nan.xyz and #nan ~= #nan and nan:normalize().y ~= nan:normalize().y and infinite.x == math.huge)
assert(tostring(v2(1, -1) / 0) == "(inf, -inf)" and tostring(nan) == "(nan, 1, 2)")

fails(function() b.x = 1 end, "immutable")
fails(function() a.xy = 1 end, "not a component")
fails(function() a.w = 1 end, "not a component")
fails(function() a.x = "1" end, "number expected, got string")
fails(function() v3(1, 2) end, "bad argument #3 to 'v3' (number expected, got no value)")
fails(function() v2(1, 2, 3) end, "bad argument #3")
fails(function() v2("1", 2) end, "number expected, got string")
fails(function() return a + v2(1, 2) end, "vector3 expected, got vector2")
fails(function() return a + 1 end, "vector3 expected, got number")
fails(function() return 1 / a end, "vector expected, got number")
fails(function() return v2(1, 2) ^ v2(3, 4) end, "vector3 expected")
fails(function() return a < b end, "attempt to compare")
print(type(a), getmetatable(a), getmetatable(b))
