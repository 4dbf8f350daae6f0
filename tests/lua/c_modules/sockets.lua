-- needs: lua-socket
require "support.debian"
local socket, mime = require "socket", require "mime"

local server = assert(socket.bind("127.0.0.1", 0))
local client = assert(socket.connect("127.0.0.1", (select(2, server:getsockname()))))
local peer = assert(server:accept())
print(client:send("a line\r\n" .. ("x"):rep(20000)), #socket.select({ peer }, nil, 60))
print(peer:receive(), #peer:receive(20000))
client:close()
print(peer:receive())
print(peer:close(), server:close(), pcall(server.accept, peer))

-- Its `protect` lets a yield through, with lua_pcallk.
local attempt = coroutine.wrap(socket.protect(function() socket.try(nil, coroutine.yield "paused") end))
print(attempt(), attempt "refused")
print(mime.b64 "Perilune", mime.unb64 "THVh")
