local threads = {}
function setup(thread) thread:set("limit", 1000); threads[#threads + 1] = thread end
function init(args) word, count, sum = args[1], 0, 0 end
function request()
  return wrk.format(count % 2 == 0 and "GET" or "POST", "/?i=" .. count, { ["X-Moon"] = word:rep(count % 5) }, "body")
end
function response(status, headers, body)
  local text = status .. headers["X-Method"] .. body
  for i = 1, #text do sum = (sum * 31 + text:byte(i)) % 1000003 end
  count = count + 1
  if count == limit then wrk.thread:stop() end
end
function done(summary, latency)
  print("result", threads[1]:get "count", threads[1]:get "sum", summary.requests, summary.errors.status, type(latency:percentile(50)))
end
