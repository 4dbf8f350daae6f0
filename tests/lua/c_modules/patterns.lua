-- needs: lua-lpeg
require "support.debian"
local lpeg, re = require "lpeg", require "re"

local number = lpeg.R "09" ^ 1 / tonumber
local list = lpeg.P { "(" * lpeg.Ct(((number + lpeg.V(1)) * lpeg.P " " ^ 0) ^ 0) * ")" }
local tree = list:match "(1 (2 3) ((4)))"
print(#tree, tree[2][2], tree[3][1][1], list:match "(1")
print(lpeg.Cs((lpeg.R "az" / string.upper + 1) ^ 0):match(("ab-"):rep(600)) == ("AB-"):rep(600))
print(lpeg.Cmt(number, function(_, at, n) return at, n * 2 end):match "21")
print(re.gsub("one two", "{%a+}", "<%1>"), re.find("a needle", "'needle'"))
print(pcall(lpeg.match, number / function() error("in a capture", 0) end, "1"))
print(pcall(lpeg.P, { lpeg.V(1) }))
print(pcall(lpeg.R, "abc"))
print(coroutine.resume(coroutine.create(lpeg.match), number / coroutine.yield, "1"))
