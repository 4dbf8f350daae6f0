-- Runs cases cold, prints what they gave, then runs them hot and prints a line for any result
-- that changed. A case is a piece of source: an expression list, or statements that return.
--
-- Large sweeps print one digest. To find the row that differs, run the script with MATRIX_FULL=1
-- on both runtimes and compare the outputs. MATRIX_CALLS sets how many calls make a case hot.

local show = require "show"

local concat, unpack = table.concat, table.unpack or unpack
local format, gmatch, gsub, sub = string.format, string.gmatch, string.gsub, string.sub
local load, pcall, print, rawequal, select, type = load, pcall, print, rawequal, select, type
local mathtype = math.type or function() return nil end
local pack = table.pack or function(...) return {n = select("#", ...), ...} end

-- What LuaJIT's interpreter does is the record; its traces differ here and there.
if jit and not jit.version:find("Perilune") then jit.off() end

local matrix = {list = pack, name = show.name, hide = show.hide, show = show.value}
matrix.is_55 = _VERSION == "Lua 5.5"

local FULL = os.getenv("MATRIX_FULL") == "1"
local LONGEST_LABEL = 100

-- Under collector stress every call costs several collections, and repeats add nothing.
local function collector_is_stressed()
  local weak, collections = setmetatable({}, {__mode = "v"}), 0
  for _ = 1, 20 do
    if not weak[1] then
      collections = collections + 1
      weak[1] = {}
    end
    local _ = {format("%d", collections)}
  end
  return collections > 5
end

local HOT_CALLS = tonumber(os.getenv("MATRIX_CALLS") or "") or collector_is_stressed() and 1 or 200

-- Returns a maker of fresh functions for `source`, each with its own feedback, and the index of
-- the first result in what `pcall` returns for them. An expression follows a dummy result, so
-- that a call in it is not a tail call.
local function compiler(source, parameters)
  local head = "return function(" .. parameters .. ") "
  local text, first = head .. "return 0, " .. source .. "\nend", 3
  if not load(text, "=case") then text, first = head .. source .. "\nend", 2 end
  local _, refusal = load(text, "=case")
  if matrix.is_55 and refusal and refusal:find "const variable" then
    return function() return function() error(refusal, 0) end end, first
  end
  return function() return assert(load(text, "=case"))() end, first
end

local function describe(outcome, first, float_format)
  if outcome[1] then return show.list(outcome, first, float_format) end
  return "error " .. show.list(outcome, 2)
end

local function identical(cold, ...)
  if cold.n ~= select("#", ...) then return false end
  for i = 1, cold.n do
    local a, b = cold[i], select(i, ...)
    if not rawequal(a, b) or mathtype(a) ~= mathtype(b) or a == 0 and 1 / a ~= 1 / b then return false end
  end
  return true
end

local function check_hot(label, cold, ...)
  if cold.reported or identical(cold, ...) then return end
  cold.text = cold.text or show.list(cold)
  local hot = show.list(pack(...))
  if hot ~= cold.text then
    cold.reported = true
    local arguments = cold.row and " with " .. show.list(cold.row) or ""
    print(format("HOT DIFFERS %s%s: %s, but cold %s", label, arguments, hot, cold.text))
  end
end

local function label_of(source)
  local label = gsub(source, "%s*\n%s*", " ")
  return #label > LONGEST_LABEL and sub(label, 1, LONGEST_LABEL) .. "..." or label
end

local function print_lines(title, lines, note)
  assert(#lines > 0, "a sweep without rows")
  local text = concat(lines, "\n")
  print(format("%s: %d rows%s, %s", title, #lines, note, show.digest(text)))
  if FULL then print(text) end
end

function matrix.heading(title) print("== " .. title) end

function matrix.print(label, ...) print(label .. " --> " .. show.list(pack(...))) end

-- Runs one case, and then `repeats` more times (by default until it is hot).
function matrix.case(source, repeats)
  local make, first = compiler(source, "")
  local case, label = make(), label_of(source)
  local cold = pack(pcall(case))
  print(label .. " --> " .. describe(cold, first))
  cold.text = show.list(cold)
  for _ = 1, math.min(repeats or HOT_CALLS, HOT_CALLS) do check_hot(label, cold, pcall(case)) end
end

-- Runs the cases in `text`. Each starts at the margin; indented lines continue it, and lines of
-- comment are skipped.
function matrix.cases(title, text, repeats)
  matrix.heading(title)
  for source in gmatch(gsub(text, "\n(%S)", "\1%1"), "[^\1]+") do
    local is_skipped = false
    local case = gsub(source, " %-%- skip on ([%a, ]+): [^\n]+", function(names)
      for name in gmatch(names, "%a+") do
        is_skipped = is_skipped or name == "windows" and show.is_windows or name == "musl" and show.is_musl()
      end
      return ""
    end)
    if sub(case, 1, 2) ~= "--" and not is_skipped then matrix.case(gsub(case, "%s+$", ""), repeats) end
  end
end

-- Every way to take one value from each list. Lists that hold nil come from `matrix.list`.
function matrix.product(...)
  local rows = {{n = 0}}
  for column, values in ipairs {...} do
    local longer = {}
    for _, row in ipairs(rows) do
      for i = 1, values.n or #values do
        local copy = {n = column, unpack(row, 1, row.n)}
        copy[column] = values[i]
        longer[#longer + 1] = copy
      end
    end
    rows = longer
  end
  return rows
end

local function type_signature(row)
  local signature = ""
  for i = 1, row.n do signature = signature .. (mathtype(row[i]) or type(row[i])) end
  return signature
end

local function replay(source, case, cold)
  local row = cold.row
  check_hot(source, cold, pcall(case, unpack(row, 1, row.n)))
end

-- Heats a function that has met one combination of types, then gives it rows of other types.
local function heat(source, group, outcomes, calls)
  for i = 0, math.max(group.succeeds and calls or 0, #group) - 1 do
    replay(source, group.case, group[i % #group + 1])
  end
  for i = 1, 3 do replay(source, group.case, outcomes[(group.start * 31 + i * 97) % #outcomes + 1]) end
end

-- Runs `source`, whose parameters are a to e, on every row, and returns the lines and the number
-- of errors. Rows with the same types share a function, so that a compiler specialises it.
local function run_rows(source, rows, options)
  local make, first = compiler(source, "a, b, c, d, e")
  local float_format = options.digits and "%." .. options.digits .. "g"
  local lines, outcomes, groups, errors = {}, {}, {}, 0
  for i, row in ipairs(rows) do
    row.signature = row.signature or type_signature(row)
    row.text = row.text or show.list(row)
    local group = groups[row.signature]
    if not group then
      group = {case = make(), start = i}
      groups[row.signature], groups[#groups + 1] = group, group
    end
    local cold = pack(pcall(group.case, unpack(row, 1, row.n)))
    cold.row, outcomes[i], group[#group + 1] = row, cold, cold
    if cold[1] then group.succeeds = true else errors = errors + 1 end
    lines[i] = "  " .. row.text .. " --> " .. describe(cold, first, float_format)
  end
  for _, group in ipairs(groups) do heat(source, group, outcomes, math.min(options.calls or HOT_CALLS, HOT_CALLS)) end
  if #groups > 1 then
    local generic = make()
    for _, cold in ipairs(outcomes) do replay(source, generic, cold) end
  end
  return lines, errors
end

-- Runs `source` on every row and prints one digest. Options: `title` replaces the source as the
-- label, `digits` rounds floats that libm may round either way, `calls` lowers the heat.
function matrix.sweep(source, rows, options)
  options = options or {}
  local lines, errors = run_rows(source, rows, options)
  print_lines(options.title or label_of(source), lines, format(" (%d errors)", errors))
end

-- Several sweeps under one digest: `body` receives a function like `matrix.sweep`.
function matrix.sweeps(title, body)
  local all, all_errors = {}, 0
  body(function(source, rows, options)
    local lines, errors = run_rows(source, rows, options or {})
    for _, line in ipairs(lines) do all[#all + 1] = "  " .. source .. " with" .. line end
    all_errors = all_errors + errors
  end)
  print_lines(title, all, format(" (%d errors)", all_errors))
end

-- A sweep with its own loops: `body` reports each row through the function that it receives.
-- It runs twice, the second time hot.
function matrix.rows(title, body)
  local lines, count = {}, 0
  body(function(...) lines[#lines + 1] = "  " .. show.list(pack(...)) end)
  print_lines(title, lines, "")
  body(function(...)
    count = count + 1
    local hot = "  " .. show.list(pack(...))
    if hot ~= lines[count] then print(format("HOT DIFFERS %s:%s, but cold%s", title, hot, lines[count])) end
  end)
  if count ~= #lines then print(format("HOT DIFFERS %s: %d rows", title, count)) end
end

-- A seeded generator apart from `math.random`.
matrix.random = require(math.type and "mixing" or "mixing_doubles").random

-- For a table whose holes may lie past its array. Lua 5.5 looks for a border there in random steps.
function matrix.far_length(t)
  local length = #t
  if not matrix.is_55 then return length end
  return (length == 0 or t[length] ~= nil) and (length == math.maxinteger or t[length + 1] == nil)
end

function matrix.range(first, last)
  local values = {}
  for i = first, last do values[#values + 1] = i end
  return values
end

function matrix.words(text)
  local words = {}
  for word in gmatch(text, "%S+") do words[#words + 1] = word end
  return words
end

return matrix
