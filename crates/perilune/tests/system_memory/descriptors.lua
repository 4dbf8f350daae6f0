-- Before each call every descriptor is held by a file that has been dropped.
local function exhaust()
  local files = {}
  repeat
    local file = io.open "/dev/null"
    files[#files + 1] = file
  until not file
end
package.path = "/dev/?"
for _, open in ipairs {
  function() dofile "/dev/null" end,
  function() assert(loadfile "/dev/null") end,
  function() require "null" end,
  function() assert(package.searchpath("null", package.path)) end,
  function() for _ in io.lines "/dev/null" do end end,
  function() assert(io.popen "exit"):close() end,
  function() assert(io.tmpfile()):close() end,
  function() assert(os.remove(os.tmpname())) end,
  function() assert(package.loadlib("libutil.so.1", "*")) end,
} do
  exhaust()
  open()
end
print "done"
