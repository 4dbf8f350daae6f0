-- The source of the chunks in this folder.
local count, names = select("#", ...), { "one", "two", three = 3, [4.5] = true }
local function counter(step) return function() count = count + step return count end end
local next_count, parts = counter(2), {}
for i = 10, 1, -4 do parts[#parts + 1] = i .. ":" .. next_count() end
for index, name in ipairs(names) do if name ~= "two" then parts[#parts + 1] = name:upper() .. index end end
for key in pairs { only = 1 } do parts[#parts + 1] = key end
repeat count = count % 5 - 1 until count < 0
local function varargs(first, ...) return { first, ... }, -first ^ 2 / 8 end
goto skip
error "skipped"
::skip::
return table.concat(parts, " "), count, #varargs(1, 2, 3), select(2, varargs(4)), tostring(7ULL), not names.absent
