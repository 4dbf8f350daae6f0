-- Lets programs for Lua 5.1 run on 5.4.
-- luacheck: globals unpack loadstring
unpack, loadstring = unpack or table.unpack, loadstring or load
