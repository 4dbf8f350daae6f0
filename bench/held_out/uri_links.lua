-- needs: lua-uri
-- A crawler's link handling with lua-uri: parses, resolves, normalises and relativises addresses.
package.path = "/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
package.cpath = ""
local seed = 20240229
local function rand(n) -- 1..n; every product stays below 2^53
  seed = seed * 48271 % 2147483647
  return seed % n + 1
end
local function pick(list) return list[rand(#list)] end
local sum = 0
local function mix_text(s)
  for i = 1, #s, 7 do sum = (sum * 131 + s:byte(i) + #s) % 1000000007 end
end
local words = { "alder", "birch", "cairn", "dell", "eyot", "fen", "glen", "heath", "inlet", "knoll", "loch", "moor" }

local URI = require "uri"

local function path(depth)
  local parts = {}
  for i = 1, depth do parts[i] = pick { pick(words), pick(words), "%7E" .. pick(words), "a%2fb", "..", "." } end
  return table.concat(parts, "/")
end

local function absolute()
  return ("%s://%s.Example.ORG%s/%s"):format(pick { "http", "HTTPS", "https" }, pick(words),
    pick { "", "", ":80", ":443", ":8080" }, path(rand(5)))
end

local links = {
  absolute,
  function() return path(rand(3)) .. ".html" end,
  function() return "/" .. pick(words) .. "/" .. path(rand(3)) .. "?q=" .. pick(words) .. "&page=" .. rand(40) end,
  function() return "../" .. pick(words) .. "#" .. pick(words) end,
  function() return "ftp://guest@192.0.2." .. rand(250) .. "/" .. path(2) end,
  function() return "urn:oid:1.3.6." .. rand(99) end,
  function() return "http://bad host/" .. pick(words) end,
}

local seen, distinct, refused, same_host = {}, 0, 0, 0
for _ = 1, 1800 do
  local page = assert(URI:new(absolute()))
  for _ = 1, 20 do
    local link = URI:new(pick(links)(), page)
    if link then
      link:fragment(nil)
      local text = tostring(link)
      if not seen[text] then seen[text], distinct = true, distinct + 1 end
      if link:host() == page:host() then
        same_host = same_host + 1
        link:relativize(page)
      end
      mix_text(tostring(link))
    else
      refused = refused + 1
    end
  end
end
print(("distinct %d refused %d same host %d checksum %d"):format(distinct, refused, same_host, sum))
