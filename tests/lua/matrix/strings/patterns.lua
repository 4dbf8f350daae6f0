-- Patterns by subject, start and function, including malformed ones, whose errors are raised
-- only when matching reaches them.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local subjects = {"", "a", "aaab", "hello world", "abc123 x=1", "(a(b)c)(", "a.b%c]-^$", "\0a\0\255", "abab\n"}
local patterns = matrix.words [=[
  a ^a a$ ^ $ ^$ ^^ $$ a^ $a . .* .+ .- .? .-$ a* a+ a- a? a*ab a-b a?a?aab a** *a +  - ? ab %a+ %d* %s %w+$ %W %p
  %z %Z %. %% %] [ab]+ [^ab]+ [a-c]* [c-a] [%a_][%w_]* []] [^]] [a-] [-a] [%]] [%a-z] [a-%%] [^%s]+ [%^] [$-.] []-^]
  (a) (a*) () ()a() (a)(b) ((a)(b)) (a*(.)%w(%s*)) (%w+)=(%w+) (a)%1 (a*)%1 (ab)%1 ()%1 (.-)%s (()) (a?)+
  %b() %baa %bab %b()%( %f[%w] %f[%w]%w+ %f[%W] %f[%z] %f[^%z] %f[a]a* ^%s*(.-)%s*$
  % a% x% [ a[ x[ [a [^ [] [^] [a% [%a ( a( x( ) a) x) (a (a)) %1 %0 (a)%2 (a%1) x%1 %b %ba x%b %f %fa %f[a x%f
]=]
for _, pattern in ipairs {"", "\0", "[\0-a]+", "\0*a", "%\0", "o w", "[\128-\255]", "%b\0\0"} do patterns[#patterns + 1] = pattern end

function collect(iterator)
  local matches = {}
  for first, second in iterator do matches[#matches + 1] = {first, second} end
  return matches
end

local plain = matrix.product(subjects, patterns)
local with_start = matrix.product(subjects, patterns, {2, -1, 5, 100})
for _, source in ipairs {"a:find(b)", "a:match(b)", "a:find(b, 1, true)", "collect(a:gmatch(b))", "a:gsub(b, '<%0>')",
  "a:gsub(b, '%1')", "a:gsub(b, '', 1)", "a:gsub(b, {a = 1, b = false, [1] = 'first'})",
  "a:gsub(b, function(...) return table.concat({...}, '+') end)"} do
  matrix.sweep(source, plain)
end
for _, source in ipairs {"a:find(b, c)", "a:match(b, c)", "collect(a:gmatch(b, c))"} do matrix.sweep(source, with_start) end

local starts = {0, 1, 3, 4, 5, -3, -4, math.maxinteger, math.mininteger, 1 << 32}
matrix.sweep("a:find(b, c, d)", matrix.product({"", "abc"}, {"", "c", "^", "^b", "()", "."}, starts, matrix.list(nil, true, false, 0)))

local replacements = matrix.list("", "x", "%0%0", "%1", "%2%1", "%3", "%%", "%", "x%", "%a", "%\0", "\0", 7, 1.5, nil, true,
  {a = true}, {a = {}}, {a = 2.0}, function() end, function() return false end, function() return print end, string.upper)
matrix.sweep("a:gsub(b, c, d)", matrix.product({"abab", "x"}, {"a", "(a)(b)", "()", "", "^a", "b*"}, replacements, matrix.list(nil, 0, 1, -1)))

matrix.rows("classes on every byte", function(row)
  local bytes = string.char(table.unpack(matrix.range(0, 255)))
  for class in bytes:gmatch(".") do
    for _, pattern in ipairs {"%" .. class, "[%" .. class .. "]", "[^%" .. class .. "]", "[" .. class .. "-z]"} do
      row(pattern, pcall(string.gsub, bytes, pattern, ""))
    end
  end
end)

matrix.rows("random patterns", function(row)
  local random = matrix.random(1)
  local pieces = matrix.words "a a b b . %a %d [ab] [^a] * * + - ? ( ) () (a) (.-) (b*) %1 %2 ^ $ %bab %f[a] [ % ]"
  for _ = 1, 4000 do
    local pattern, subject = "", ""
    for _ = 1, random(6) do pattern = pattern .. pieces[random(#pieces)] end
    for _ = 2, random(10) do subject = subject .. string.char((("aaabb1 "):byte(random(7)))) end
    row(subject, pattern, pcall(string.find, subject, pattern))
    row(pcall(string.gsub, subject, pattern, "<%1>"))
  end
end)

matrix.cases("callbacks and limits", [[
local step = ("ab"):gmatch(".") return step(), step(), select("#", step()), select("#", step())
local step = ("ab"):gmatch("[") return type(step), pcall(step)
("abc"):gsub(".", setmetatable({}, {__index = function(_, k) return k:upper() end}))
("ab"):gsub(".", function(c) return (c:rep(2):gsub(".", "%0,")) end)
local seen = {} pcall(string.gsub, "abc", ".", function(c) seen[#seen + 1] = c assert(c ~= "b") end) return seen
string.gsub(12321, 2, 0), string.find(1.5, ".", 1, true), string.match(123, 2)
type(string.gsub(123, "x", "y"))
select("#", ("a"):rep(40):match(("(a)"):rep(32)))
("a"):rep(40):match(("(a)"):rep(33))
("b"):match(("(a)"):rep(33))
#("a"):rep(300):match(("a?"):rep(199))
#("a"):rep(300):match(("a?"):rep(200))
#("b"):match(("a?"):rep(300))
#("a"):rep(3000):match(("a"):rep(3000))
#("a"):rep(3000):match(".-$"), #(("("):rep(3000) .. (")"):rep(3000)):match("%b()")
]], 20)
