-- A temporary folder, removed when its variable is closed, and child interpreters that run in it.

local show = require "show"

local Folder = {}
Folder.__index = Folder

local IS_WINDOWS = show.is_windows

local function quote(word)
  if not IS_WINDOWS then return "'" .. word:gsub("'", "'\\''") .. "'" end
  -- A quote is doubled, which both the C runtime and the shell take to leave them inside the word.
  return '"' .. word:gsub('(\\*)"', '%1%1""'):gsub("\\+$", "%0%0") .. '"'
end

local function quote_path(path) return quote(IS_WINDOWS and path:gsub("/", "\\"):gsub("\\$", "") or path) end

-- Under an emulator, a script stands in for the path by which a child inherits the dialect.
local function interpreter()
  local index = -1
  while arg[index - 1] do index = index - 1 end
  return arg[index]:find("/./", 1, true) and os.getenv "EMULATED_RESPAWN" or arg[index]
end

-- Messages start with the name of the program, which is not the same for every runtime.
local function without_program_name(text)
  local path = interpreter()
  for _, name in ipairs {path, path:match("[^/\\]*$")} do
    text = ("\n" .. text):gsub("(%s)" .. name:gsub("%p", "%%%0") .. ": ", "%1PROGRAM: "):sub(2)
  end
  return text
end

function Folder:path(name) return self.root .. "/" .. name end

function Folder:make_folder(name)
  assert(os.execute((IS_WINDOWS and "mkdir " or "mkdir -p ") .. quote_path(self:path(name))))
end

function Folder:write(name, bytes)
  local file <close> = assert(io.open(self:path(name), "wb"))
  assert(file:write(bytes))
  return self:path(name)
end

function Folder:read(name)
  local file <close> = assert(io.open(self:path(name), "rb"))
  return file:read("a")
end

-- Runs the interpreter with the arguments in `command`, which may also hold `stdin`, `env` (a
-- list of NAME=value) and `merge` (stderr goes to stdout). Returns status, stdout and stderr.
function Folder:run(command)
  local words = IS_WINDOWS and {"cd /d", quote(self.root), "&&"} or {"cd", quote(self.root), "&& exec env"}
  for _, setting in ipairs(command.env or {}) do
    words[#words + 1] = IS_WINDOWS and 'set "' .. setting .. '"&&' or quote(setting)
  end
  words[#words + 1] = quote(interpreter())
  for _, argument in ipairs(command) do words[#words + 1] = quote(argument) end
  words[#words + 1] = "<.stdin 2>.stderr >.stdout" .. (command.merge and " 2>&1" or "")
  self:write(".stdin", command.stdin or "")
  local _, how, code = os.execute(table.concat(words, " "))
  local status = how == "exit" and code or how .. " " .. code
  local function text_of(name)
    return without_program_name(IS_WINDOWS and self:read(name):gsub("\r\n", "\n") or self:read(name))
  end
  return status, text_of(".stdout"), text_of(".stderr")
end

-- Prints the command and what `run` returns for it.
function Folder:report(command)
  print(show.value(command) .. " --> " .. show.list(table.pack(self:run(command))))
end

function Folder:__close()
  os.execute((IS_WINDOWS and "rmdir /s /q " or "rm -rf ") .. quote(self.root))
  os.remove(self.reservation)
end

return function()
  -- Windows does not reserve the name, so another process may have been given it too.
  for _ = 1, 100 do
    local reservation = os.tmpname()
    local root = reservation .. "d"
    if os.execute("mkdir " .. quote_path(root) .. (IS_WINDOWS and " 2>nul" or "")) then
      show.hide(root, "TMP")
      return setmetatable({reservation = reservation, root = root}, Folder)
    end
  end
  error "cannot make a temporary folder"
end
