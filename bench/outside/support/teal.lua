-- The Teal compiler type-checks and generates one of its own modules with all that it requires.
package.path = "./?.lua;./?/init.lua"
local tl = dofile("tl.lua")
for _ = 1, tonumber(arg[2] or 1) do
  local env = assert(tl.new_env())
  assert(tl.check_file(arg[1] or "teal/api/v2.tl", env))
  local n, size = 0, 0
  for _, name in ipairs(env.loaded_order) do
    local m = env.loaded[name]
    n = n + #m.syntax_errors + #(m.type_errors or {})
    if not name:find("%.d%.tl") then size = size + #assert(tl.generate(m.ast, "5.3")) end
  end
  print(#env.loaded_order, n, size)
end
