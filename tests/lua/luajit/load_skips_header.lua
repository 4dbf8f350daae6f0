-- Source that is loaded from a string may start with a byte order mark or a #! line.
-- flags: --luajit
-- oracle: luajit2
for _, header in ipairs { "\239\187\191", "#!/usr/bin/env luajit\n" } do
  local chunk = loadstring(header .. "return 'loaded'")
  print(chunk and chunk())
end
