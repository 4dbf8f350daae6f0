-- What the drivers share.
local util = {}
function util.read(p)
  local f = assert(io.open(p, "rb"))
  local s = f:read("*a")
  f:close()
  return s
end
function util.sum(s)
  local h = 0
  for i = 1, #s, 7 do
    h = (h * 31 + s:byte(i)) % 1000000007
  end
  return h
end
return util
