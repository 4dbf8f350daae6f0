-- Many small writes of strings and integers to a file.
local N = 2000000
local name = os.tmpname()
local f = assert(io.open(name, "w"))
for i = 1, N do
  f:write("row ", i % 1000, "\n")
  f:write("x")
end
print(f:seek("end"))
f:close()
os.remove(name)
