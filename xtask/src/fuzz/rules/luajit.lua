-- What the rules use of Lua 5.4's library. They are globals, since a program may be dumped.
do
  local floor, frexp, gsub, type, select = math.floor, math.frexp, string.gsub, type, select
  -- Sums of these are exact, in whatever order `pairs` gives them.
  function math.type(v)
    return type(v) == "number" and (v == floor(v) and -1e6 < v and v < 1e6 and "integer" or "float")
  end
  function math.tointeger(v) return type(v) == "number" and v == floor(v) and -2^62 < v and v < 2^62 and v or nil end
  function math.ult(a, b) return a % 2^32 < b % 2^32 end
  function table.pack(...) return { n = select("#", ...), ... } end
  table.unpack, rawlen, coroutine.close = unpack, table.getn, coroutine.status
  function wrap(sum) return sum - sum == 0 and sum % 4294967291 or 1 end
  function float_text(_, v) return v end
  function float_bits(_, v)
    local mantissa, exponent = frexp(v)
    return v - v == 0 and (mantissa * 2^53) % 4294967291 + exponent or v > 0 and 1 or 2
  end
  function without_addresses(text) return (gsub(text, "0x%x%x%x%x%x%x%x%x+", "address")) end
end
