-- needs: lua-cjson
require "support.debian"
local cjson = require "cjson"

local value = cjson.decode '{"list": [1, 2.5, "\\u00e9\\u0000", null, true], "nested": {"empty": []}}'
print(#value.list, value.list[2], #value.list[3], value.list[4] == cjson.null, next(value.nested.empty))
print(cjson.encode(value.list), cjson.encode { key = { [3] = false } })
print(pcall(cjson.decode, "[1, "))
print(pcall(cjson.encode, { print }))
print(require "cjson.safe".decode "nope")
local own = cjson.new()
own.encode_max_depth(2)
print(pcall(own.encode, { { {} } }))
