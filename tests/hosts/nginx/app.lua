local cjson, lru = require "cjson", require "resty.lrucache"
local app, cache = {}, lru.new(200)

local function steps(n)
  local count = 0
  while n > 1 do n, count = n % 2 == 0 and n / 2 or 3 * n + 1, count + 1 end
  return count
end
local warm = 0
for i = 1, 20000 do warm = warm + steps(i) end -- Compiled in the master, and run again after the fork.

function app.work()
  local i = tonumber(ngx.var.arg_i)
  local key, sum = i % 300, 0
  if not cache:get(key) then cache:set(key, steps(key + 1)) end
  for n = i, i + 20 do sum = sum + steps(n) end
  local text = ngx.re.gsub(("ab12 "):rep(20) .. i, [[(\d+)]], function(m) return m[1] + sum end, "jo")
  local value = cjson.decode(cjson.encode { n = cache:get(key), list = { i, sum, text } })
  ngx.say(ngx.ctx.id, " ", value.n, " ", ngx.md5(ngx.encode_base64(value.list[3])), " ", (ngx.shared.counts:incr("n", 1, 0)))
end

function app.fork() ngx.say("fork ", warm, " ", steps(27), " ", require("ngx.process").type()) end

function app.yield()
  ngx.say("pcall ", pcall(ngx.sleep, 0.001))
  ngx.say("metamethod ", setmetatable({}, { __index = function(_, k) ngx.sleep(0.001); return k end }).key)
  local next_value = coroutine.wrap(function() for i = 1, 3 do ngx.sleep(0.001); coroutine.yield(i) end end)
  local got = {}
  for v in next_value do got[#got + 1] = v end
  ngx.say("iterator ", table.concat(got, ","))
  ngx.say("xpcall ", xpcall(function() ngx.sleep(0.001); error("late", 0) end, string.upper))
end

function app.threads()
  local gate, log = require("ngx.semaphore").new(), {}
  local waiter = ngx.thread.spawn(function() table.insert(log, tostring(gate:wait(20))); return "a", "b" end)
  local sleeper = ngx.thread.spawn(function() ngx.sleep(20) end)
  ngx.timer.at(0, function(_, word) log[#log + 1] = word; gate:post(1) end, "timer")
  ngx.say("threads ", table.concat({ select(2, ngx.thread.wait(waiter)) }), " ", ngx.thread.kill(sleeper), " ", table.concat(log, ","))
end

function app.socket()
  local socket = ngx.socket.tcp()
  assert(socket:connect("127.0.0.1", ngx.var.server_port))
  socket:send { "GET /fork HTTP/1.0", "\r\n\r\n" }
  socket:receiveuntil "\r\n\r\n"()
  ngx.say("socket ", (socket:receive()))
  local a, b = ngx.location.capture_multi { { "/fork" }, { "/yield" } }
  ngx.say("capture ", a.status, " ", #b.body)
end

function app.body()
  ngx.req.read_body()
  local args = ngx.req.get_post_args()
  ngx.say("body ", args.a, " ", table.concat(args.b, "+"), " ", ngx.req.get_headers().x_moon, " ", cjson.encode { ngx.null })
end

function app.exit() pcall(ngx.exit, 403); ngx.say "not reached" end
function app.fail() ngx.sleep(0.001); local t; return t.x end
function app.collect() collectgarbage(); ngx.say("contexts reused ", #debug.getregistry().ngx_lua_ctx_tables < 50) end
return app
