-- A coroutine inherits the environment that setfenv(0, t) gave the thread which makes it.
local t=setmetatable({},{__index=_G})
coroutine.wrap(function() setfenv(0,t)
  print("own", getfenv(0)==t)
  coroutine.wrap(function() print("child inherits", getfenv(0)==t) end)()
end)()
-- flags: --luajit
-- oracle: luajit2
