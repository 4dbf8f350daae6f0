local api, uv = vim.api, vim.uv or vim.loop
local function say(...)
  local t = {}
  for i = 1, select("#", ...) do t[i] = tostring((select(i, ...))) end
  io.stdout:write(table.concat(t, " "), "\n")
end
local function digest(s) return vim.fn.sha256(s):sub(1, 16) end
local function part(name, f)
  local ok, err = pcall(f)
  if not ok then say(name, "FAILED", err) end
end
local seed = 1
local function random(n) seed = seed * 16807 % 2147483647; return seed % n + 1 end
local words = vim.split("moon orbit apogee crater tide phase lander regolith mare rille", " ")
local lines = {}
for i = 1, 40000 do
  local t = {}
  for j = 1, 8 do t[j] = words[random(#words)] .. random(50) end
  lines[i] = table.concat(t, " ")
end

part("buffer", function()
  local events = 0
  api.nvim_buf_set_lines(0, 0, -1, true, lines)
  api.nvim_buf_attach(0, false, { on_lines = function() events = events + 1 end })
  for i = 0, 9999 do
    local t = vim.split(api.nvim_buf_get_lines(0, i, i + 1, true)[1], " ", { plain = true })
    table.sort(t)
    api.nvim_buf_set_lines(0, i, i + 1, true, { table.concat(vim.tbl_map(string.upper, t), ",") })
  end
  vim.cmd "luado return line:reverse()"
  say("buffer", events, digest(table.concat(api.nvim_buf_get_lines(0, 0, -1, true), "\n")))
end)

part("tables", function()
  local index = {}
  for i, line in ipairs(lines) do
    for word in vim.gsplit(line, " ", true) do
      local entry = index[word] or { count = 0, first = i, lines = {} }
      index[word], entry.count = entry, entry.count + 1
      if #entry.lines < 40 then table.insert(entry.lines, i) end
    end
  end
  local text
  for _ = 1, 10 do text = vim.inspect(vim.tbl_deep_extend("force", vim.deepcopy(index), { moon1 = { x = 0.5 } })) end
  say("tables", vim.tbl_count(index), #text, digest(text))
  say("codecs", vim.deep_equal(index, vim.json.decode(vim.json.encode(index))),
    vim.deep_equal(index, vim.mpack.decode(vim.mpack.encode(index))))
end)

part("edits", function()
  local buffer, edits, notes = api.nvim_create_buf(false, true), {}, {}
  local old = vim.list_slice(lines, 1, 3000)
  api.nvim_buf_set_lines(buffer, 0, -1, true, old)
  for i = 0, 2999, 3 do
    edits[#edits + 1] = { newText = "é" .. i, range = { start = { line = i, character = 2 }, ["end"] = { line = i, character = 6 } } }
    notes[#notes + 1] = { lnum = i, col = 0, message = "note " .. i, severity = i % 4 + 1 }
  end
  vim.lsp.util.apply_text_edits(edits, buffer, "utf-16")
  vim.diagnostic.set(api.nvim_create_namespace "work", buffer, notes)
  local new = table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
  say("edits", #vim.diagnostic.get(buffer, { severity = 1 }), digest(new), #(vim.text and vim.text.diff or vim.diff)(table.concat(old, "\n"), new))
end)

part("vimscript", function()
  say("vimscript", vim.fn.string(vim.fn.map({ 1, 2.5, 2 ^ 40 }, function(_, v) return v * 2 end)),
    vim.fn.luaeval("_A.n / 2", { n = 6 }), api.nvim_eval "9007199254740993", vim.fn.type(3), vim.fn.type(3.5))
  say("errors", pcall(api.nvim_buf_line_count, 999))
  say("nested", select(2, pcall(vim.cmd, "lua error('inner', 0)")):match "inner")
end)

part("loop", function()
  local log = {}
  local function sleep()
    local co, timer = coroutine.running(), uv.new_timer()
    timer:start(1, 0, function() timer:close(); vim.schedule(function() assert(coroutine.resume(co)) end) end)
    coroutine.yield()
  end
  coroutine.wrap(function() for i = 1, 5 do log[i] = tostring(pcall(sleep)) end end)()
  say("loop", vim.wait(20000, function() return #log == 5 end, 1), table.concat(log, ","))
end)

part("threads", function() -- Each function is dumped, and loaded into a new state on another thread.
  local total, done = 0, 0
  local job = uv.new_work(function(n)
    local sum = 0
    for i = 1, 1e6 do sum = (sum * 31 + i * n) % 1000003 end
    return sum
  end, function(sum) total, done = total + sum, done + 1 end)
  for n = 1, 8 do job:queue(n) end
  say("threads", vim.wait(20000, function() return done == 8 end, 1), total)
end)

part("ffi", function()
  local ffi = require "ffi"
  ffi.cdef "int utf_char2len(int c);"
  local sum = 0
  for c = 1, 100000 do sum = sum + ffi.C.utf_char2len(c) end
  say("ffi", sum, (pcall(api.nvim_set_var, "x", 1LL)))
end)

part("lpeg", function()
  local lpeg = require "lpeg"
  local word = lpeg.R "az" ^ 1 / string.upper * (lpeg.R "09" ^ 1 / function(n) return n * 2 end)
  say("lpeg", digest(lpeg.Cs((word + 1) ^ 0):match(table.concat(lines, "\n"))))
end)
