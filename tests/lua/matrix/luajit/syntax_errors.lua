-- Syntax errors: each message of the lexer and the parser, and damage to a whole program.
-- flags: --luajit=strict
-- oracle: luajit2
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

local function verdict(source)
  local chunk, message = load(source, "=s")
  return chunk and "ok" or message
end

local function report(title, sources)
  matrix.heading(title)
  for source in sources:gmatch("[^\n]+") do matrix.print(source, verdict((source:gsub(" NL ", "\n")))) end
end

report("lexer", [==[
x = "abc
x = "abc NL "
x = 'abc\
x = [[abc NL def
x = [=[abc]]
--[[ abc NL def
--[=abc
x = [=abc
x = [=
x = "\q"
x = "abc\xZ"
x = "abc\x1
x = "\256"
x = "\2555"
x = "\u"
x = "\u{"
x = "\u{}"
x = "\u{12"
x = "\u{7FFFFFFF}"
x = "\u{80000000}"
x = "\u{000000000041}"
x = "\z NL  NL \q"
x = 1e
x = 0x
x = 1..2
x = 3x
x = 0x1p+
x = 1_
x = 1 .. 2 ...
x = @
x != 1
x = 1 "a\tb"  'c'
x = 1 [[long NL string]]
x = 1 0x1P4
]==])

report("parser", [[
;
x = 1;;
x = 1; y = 2;
do ; end
while x do break x = 1 end
while x do break; end
if x then break end
f NL (x)
x = y NL (z)()
x = y:m NL (z)
::a:: x = 1 do ::a:: goto a end
for _ = 1, 2 do goto a ::a:: for _ = 1, 2 do goto a ::a:: end end
x
x.y
x, y
x + 1
f() = 1
(x) = 1
x, f() = 1
x =
x = = 1
x = (1
x = ( NL 1 NL
x = {1 2}
x = {1,, 2}
x = { NL 1; NL
x = {[1] 2}
x = {y = }
x = y[1
x = y.1
x = y.end
x:y
x:y.z()
f(1,)
f( NL 1
"text":len()
if x
if x then NL else NL else
if x then NL elseif NL
while x NL y
do NL NL
repeat NL x = 1
for
for i
for i = 1 do end
for i, j = 1, 2 do end
for i in do end
for i = 1, 2, 3, 4 do end
for 1
function
function f
function f(1) end
function f(a,) end
function f(..., a) end
function a:b.c() end
function f() NL return ... NL end
function f() NL
local
local 1
local function a.b() end
local x <const
local x <fixed> = 1
local x <close>, y <close>
local x <const> = 1 x = 2
local x <const> = {} return function() x = 2 end
local x <close> = nil y, x = 1, 2
local x <const> = 1 function x() end
for i = 1, 2 do i = 3 end
return 1 x = 2
return;;
return return
end
until
break
do NL break NL end NL
while x do local function f() break end end
goto
goto nowhere NL NL
goto = 1
::a:: ::a::
::a:: NL do ::a:: end
do ::a:: end ::a::
do ::a:: end goto a
::a:: function f() goto a end
::a
:: 1 ::
goto a NL local x NL ::a:: print(x)
goto a local x ::a:: ; ::b::
repeat goto a local x ::a:: until x
do goto a end local x <const> = 1 ::a:: return
]])

matrix.rows("every byte in each lexical state", function(row)
  for code = 0, 255 do
    for _, shape in ipairs {"x=1 @", "x=a@b", "x=1@", "x=0x1@1", "x='@'", "x='\\@'", "x='\\x1@'", "x='\\u{1@}'", "x=[@[]]", "--@\n)"} do
      row(code, shape, verdict((shape:gsub("@", {["@"] = string.char(code)}))))
    end
  end
end)

local tokens = matrix.words [[
  and break do else elseif end false for function goto if in local nil not or repeat return then true until while
  + - * / // % ^ # & ~ | << >> == ~= <= >= < > = ( ) { } [ ] :: ; : , . .. ... name 1 1.5 'text'
]]
matrix.rows("every pair of tokens", function(row)
  for _, pair in ipairs(matrix.product(tokens, tokens)) do
    local text = table.concat(pair, " ")
    row(text, verdict(text), verdict("x = y " .. text))
  end
end)

local program = matrix.words [[
  local a , b = 1 , { 2 , k = 3 ; [ 4 ] = ... } local function f ( x , ... ) return - x ^ 2 .. 's' , ... end
  function b . c : m ( ) for i = 1 , 2 do if i == a then goto next elseif not i then break else f { } end :: next :: end end
  for k , v in pairs ( b ) do while k do b [ k ] , v = f 's' , nil end repeat b : m ( ) until v or k end return ( f )
]]
matrix.rows("a program cut short, or with one token lost or replaced", function(row)
  local random = matrix.random(7)
  for at, token in ipairs(program) do
    row(at, verdict(table.concat(program, "\n", 1, at)))
    for attempt = 0, 12 do
      program[at] = attempt == 0 and "" or tokens[random(#tokens)]
      row(at, program[at], verdict(table.concat(program, attempt % 2 == 0 and "\n" or " ")))
    end
    program[at] = token
  end
end)
