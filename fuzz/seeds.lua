-- Writes small binary chunks, which between them run most opcodes, into the folder given as the argument.
-- Lua 5.4 and LuaJIT each write their own, of the sources that they can compile.

local sources = {
  "local a, b, c = ... return b + c, b - 1, c * 2, b / c, b // 2, b % 3, c ^ 2, -b, ~b, not a, #a",
  "local _, b = ... return b & 3, b | b, b ~ 1, b << 2, 2 << b, b >> 1, b < 2, b <= b, b == 'x', b > 1, b == 1",
  "local t = {1, 2, x = 3, ...} t[1], t.y, t[t] = t.x, t[2], nil g = t return t[t], g.x",
  "local s = '' for i = 1, 5 do s = s .. i .. 'x' end for x = 1.5, 0, -0.5 do s = s .. x end return s",
  "local t = {} for k, v in pairs {1, 2, a = {}} do t[k] = function() return v end end return t[1]()",
  "local n = 0 for _, v in ipairs {1, 2, 3} do n = n + v end return n",
  "local function step(_, i) if i < 3 then return i + 1, {} end end for i, t in step, nil, 0 do t[i] = i end",
  "local function f(n, ...) if n == 0 then return ... end return f(n - 1, n, ...) end return {f(4)}",
  "local n = 0 local function add(x) n = n + x return n end add(1) return add(add(2)), select('#', ...)",
  "local o = {v = 1} function o:m(x) return self.v + x end return o:m(2) or o and 1",
  "local a <close> = nil do local b <close> = false end local i = 0 repeat i = i + 1 until i > 3 return i",
  "return pcall(function(...) local t = {...} error(t) end, 1, 2), xpcall(function() return x.y end, type)",
  "local i = 0 ::top:: do local x = {} g = function() return x end end i = i + 1 if i < 3 then goto top end",
  "local t = {{}, {}} collectgarbage() t[3] = {t} collectgarbage('step') return next(t), tostring(1e100)",
}

for index, source in ipairs(sources) do
  local main = load(source, "=seed")
  for _, strip in ipairs(main and {false, true} or {}) do
    local file = assert(io.open(("%s/%s-%d-%s"):format(arg[1], _VERSION, index, strip), "wb"))
    assert(file:write(string.dump(main, strip)))
    assert(file:close())
  end
end
