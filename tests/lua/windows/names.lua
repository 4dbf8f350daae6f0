-- Names, arguments and variables are UTF-8, where PUC-Rio's Lua has the system's code page. What the C runtime calls
-- an invalid argument ends no process.
-- oracle: none
-- skip on linux, macos: it is about Windows

local ffi = require "ffi"
ffi.cdef [[
  uint32_t GetFileAttributesW(const uint16_t *name);
  uint32_t GetModuleFileNameA(void *module, char *name, uint32_t size);
  int SetEnvironmentVariableW(const uint16_t *name, const uint16_t *value);
]]

local function wide(text)
  local units = { utf8.codepoint(text, 1, -1) }
  return ffi.new("uint16_t[?]", #units + 1, units[1] and table.move(units, 1, #units, 1, { [#units + 1] = 0 }))
end

local start = os.tmpname()
local name, other = start .. "é世.lua", start .. "Ж.lua"
assert(io.open(name, "w")):write("return ..."):close()
print(ffi.C.GetFileAttributesW(wide(name)) ~= 0xFFFFFFFF)
assert(os.rename(name, other))
print(loadfile(other) "loaded", io.lines(other) ~= nil)
collectgarbage()
package.path = start .. "?.lua"
print((require "Ж"))

assert(io.open(other, "w")):write("io.write(..., ' ', os.getenv 'ПЕРИЛУНА')"):close()
assert(ffi.C.SetEnvironmentVariableW(wide "ПЕРИЛУНА", wide "значение") ~= 0)
local program = ffi.new "char[1000]"
ffi.C.GetModuleFileNameA(nil, program, 1000)
local child = assert(io.popen(('""%s" "%s" 引数🙂"'):format(ffi.string(program), other)))
print(child:read "a", child:close())
assert(os.remove(other))

-- Other bytes are in the code page, as a C module would give them.
assert(io.open(start .. "\xE9", "w")):close()
print(os.remove(start .. "é"))

print(io.stdout:setvbuf("full", 1))
print(os.setlocale(("x"):rep(5000)), os.setlocale("LC_ALL=" .. ("x"):rep(5000) .. ";"))
print(select(3, io.open(("x"):rep(1e5))) ~= nil, loadfile(("x"):rep(1e5)) == nil)
