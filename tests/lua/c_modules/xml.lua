-- needs: lua-expat
require "support.debian"
local lxp, lom = require "lxp", require "lxp.lom"

local parser = lxp.new {
  StartElement = function(_, name, attributes) print("start", name, attributes.id) end,
  CharacterData = function(_, text) print("text", text) end,
  EndElement = function(_, name) print("end", name) end,
}
print(parser:parse '<a id="1">one &amp; ' == parser, parser:parse "two<b/></a>" == parser, parser:parse() == parser)
parser:close()
print(lxp.new {}:parse "<a></b>")
local failing = lxp.new { StartElement = function() error("in a callback", 0) end }
print(pcall(failing.parse, failing, "<a/>"))
print(lom.parse "<list><item>x</item></list>"[1][1])
