-- oracle: luajit2
-- needs: lua-check lua-mmdb lua-penlight
-- stress: no
-- Libraries that take `bit` and `ffi` if they can require them, here in Lua 5.4.
package.path = package.path .. ";/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"

local sha1 = require "luacheck.vendor.sha1"
print(package.loaded["luacheck.vendor.sha1.bit_ops"] ~= nil, sha1.sha1 "abc", sha1.sha1(("long "):rep(500)))

-- A database of one node, whose left half has a record. LuaJIT lacks `string.unpack`, which goes unused.
package.preload["compat53.string"] = function() return {} end
local function text(s) return string.char(0x40 + #s) .. s end
local record = "\228" .. text "small" .. "\162\1\44" .. text "large" .. "\196\127\0\0\1" .. text "negative"
  .. "\4\1\255\255\255\254" .. text "wide" .. "\8\2\255\0\0\0\0\0\0\1"
local metadata = "\227" .. text "node_count" .. "\193\1" .. text "record_size" .. "\161\24" .. text "ip_version" .. "\161\4"
local path = os.tmpname()
local file = assert(io.open(path, "wb"))
file:write("\0\0\17\0\0\1", ("\0"):rep(16), record, "\171\205\239MaxMind.com", metadata)
file:close()
local database = require("mmdb").open(path)
os.remove(path)
local found = database:search_ipv4 "10.0.0.1"
print(found.small, found.large, found.negative, found.wide, database:search_ipv4 "200.0.0.1")

local List, pretty, utils = require "pl.List", require "pl.pretty", require "pl.utils"
print(List { 3, 1, 2 }:sort():map(utils.string_lambda "|x| x * 2"), pretty.write(pretty.read "{ a = { 1, 2 } }", ""))
