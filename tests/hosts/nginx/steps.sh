# nginx with ngx_http_lua and lua-resty-core: fork, yields from C, light threads, cosockets and the FFI.
# ROUNDS adds so many times 10,000 requests, and reports the worker's resident memory after each.
unpack nginx libnginx-mod-http-ndk libnginx-mod-http-lua lua-resty-core lua-resty-lrucache lua-cjson
serve
get() { curl -q -sS --noproxy '*' --max-time 30 --fail-early "${@:2}" "http://127.0.0.1:$port/$1"; }
for path in fork yield threads socket; do get "$path"; done
get body -d 'a=moon%21&b=1&b=2' -H 'X-Moon: full'
for path in exit fail; do get "$path" -o /dev/null -w "$path %{http_code}\n"; done
get 'work?i=[1-10000]' >work.txt
tail -n 1 work.txt
cksum <work.txt
for ((round = 0; round < ${ROUNDS:-0}; round++)); do
  get 'work?i=[1-10000]' >/dev/null
  echo "resident: $(ps -o rss= --ppid "$(<nginx.pid)")" >&2
done
get collect
kill -QUIT "$(<nginx.pid)"
wait "$server"
echo "log: $(grep -c -E '\[(error|crit|alert|emerg)\]' error.log) $(grep -o 'app.lua:[0-9]*: attempt.*' error.log)"
