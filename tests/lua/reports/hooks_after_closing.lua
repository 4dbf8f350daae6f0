-- When `__close` yields, line and count hooks see the closing instruction again, once for each variable that yielded.
local bodies = {
  "local a <close> = yields\nlocal b <close> = returns\nreturn 1",
  "local a <close> = returns\nlocal b <close> = yields\nreturn select(2, 1, 2, 3)",
  "do\nlocal a <close> = yields\nlocal b <close> = yields\nend\nlocal c <close> = returns",
  "for _ in next, {1}, nil, yields do\nend\ncoroutine.yield()\nlocal a <close> = returns",
  "local a <close> = nested\nlocal b <close> = native",
}

local function closable(close) return setmetatable({}, {__close = close}) end
yields, returns, native = closable(function() coroutine.yield() end), closable(function() end), closable(coroutine.yield)
nested = closable(function()
  coroutine.yield()
  local _ <close> = returns
end)

for _, body in ipairs(bodies) do
  for mask, count in ("l0 c1"):gmatch "(%a)(%d)" do
    local thread, events, results = coroutine.create(load(body)), {}, nil
    debug.sethook(thread, function(event, line) events[#events + 1] = line or event:sub(4, 4) end, mask, tonumber(count))
    repeat results = table.pack(coroutine.resume(thread)) until coroutine.status(thread) == "dead"
    print(table.concat(events, " "), table.unpack(results, 1, results.n))
  end
end
