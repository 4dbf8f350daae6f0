return {
  of = function(bytes) return (bytes:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)) end,
  read = function(text) return (text:gsub("%s*(%x%x)", function(pair) return string.char(tonumber(pair, 16)) end)) end,
}
