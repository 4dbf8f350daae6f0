-- pure_lua_SHA hashes N KB. It picks its own branch: integers on 5.4, the FFI on LuaJIT.
local f = assert(io.open("sha2.lua"))
local src = f:read("*a")
f:close()
-- Its test for LuaJIT is ({false, [1] = true})[1], which --luajit fails. "forced" makes it pass.
if arg[3] == "forced" then src = src:gsub("is_LuaJIT = %(%b{}%)%[1%]", "is_LuaJIT = true") end
local sha = assert(load(src, "@sha2.lua"))()
local block, h = ("0123456789abcdef"):rep(64 * 64), sha[arg[1]]()
for _ = 1, tonumber(arg[2]) / 64 do
  h(block)
end
print(h())
