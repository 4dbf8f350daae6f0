-- Patterns built at run time, each used once or twice.
local N = 1000000
local n, line = 0, "key17=value; key512=other; key9000=last"
for i = 1, N do
  if line:match("key" .. i % 10000 .. "=(%w+)") then n = n + 1 end
end
print(n)
