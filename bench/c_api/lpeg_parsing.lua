-- needs: lua-lpeg
-- peers: lua
-- Builds grammars, and parses expressions and CSV into tables, with captures that call Lua.
package.cpath = "/usr/lib/x86_64-linux-gnu/lua/5.4/?.so;/usr/lib/aarch64-linux-gnu/lua/5.4/?.so"
local lpeg = require "lpeg"
local P, R, S, V, C, Cs, Ct = lpeg.P, lpeg.R, lpeg.S, lpeg.V, lpeg.C, lpeg.Cs, lpeg.Ct

local function chain(node, operator, right, ...)
  if not operator then return node end
  return chain({ operator = operator, node, right }, ...)
end

local function grammars()
  local space = S " " ^ 0
  local expression = P {
    "sum",
    sum = V "product" * (C(S "+-") * space * V "product") ^ 0 / chain,
    product = V "atom" * (C(S "*/") * space * V "atom") ^ 0 / chain,
    atom = (R "09" ^ 1 / tonumber + C(R "az" ^ 1) + "(" * V "sum" * ")") * space,
  }
  local field = '"' * Cs((P '""' / '"' + (1 - P '"')) ^ 0) * '"' + C((1 - S ',\n"') ^ 0)
  return expression * -1, Ct((Ct(field * ("," * field) ^ 0) * "\n") ^ 0)
end

local function size(node) return type(node) == "table" and 1 + size(node[1]) + size(node[2]) or 1 end

local formulas, lines = {}, {}
for n = 1, 500 do
  formulas[n] = ("(width + %d) * (height - %d / (depth + 1)) + %d * rate"):format(n, n * 7, n % 13)
  lines[n] = ('%d,name %d,"said ""%d"", twice",,%f\n'):format(n, n * 31, n, n / 7)
end
local text, total = table.concat(lines), 0
for _ = 1, 150 do
  local expression, csv = grammars()
  for _, formula in ipairs(formulas) do total = total + size(expression:match(formula)) end
  for _, row in ipairs(csv:match(text)) do total = total + #row + #row[3] end
end
print(total)
