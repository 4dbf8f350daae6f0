-- A copy of this string is more than the system will give, so any function that makes one must be ready for that.
local long = ("x"):rep(45e6)
local named = setmetatable({}, { __name = long })
local skipped = { exit = true, debug = true, read = true, write = true, print = true, output = true, setmetatable = true }
local lists = { { long }, { "x", long }, { long, long }, { 1, long }, { named }, { "%s", named }, { "x", "x", long } }
for library in ("_G coroutine debug io math os package string table utf8"):gmatch "%S+" do
  for name, f in pairs(_G[library]) do
    for _, arguments in ipairs(type(f) == "function" and not skipped[name] and lists or {}) do
      -- Only the long string may be a command or a file's name, and the system refuses that.
      if arguments[1] == long or not (library == "os" or library == "io") then
        pcall(f, table.unpack(arguments))
      end
    end
  end
end
for _, operation in ipairs { "-x", "x + 1", "x .. x", "x < x", "x()", "1 | x", "(function() for _ = x, 2 do end end)()" } do
  assert(not pcall(assert(load("local x = ... return " .. operation)), named))
end
print "done"
