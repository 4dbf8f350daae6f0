# wrk, whose own Lua module is LuaJIT's bytecode inside the program, against a plain nginx.
# One connection makes 1,000 requests, and wrk then waits out its whole duration.
unpack wrk nginx
serve
host "$root/usr/bin/wrk" -t1 -c1 -d5 -s work.lua "http://127.0.0.1:$port/" -- full | grep '^result'
