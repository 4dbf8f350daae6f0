  local type, math_type, pack, unpack, rawget, select = type, math.type, string.pack, string.unpack, rawget, select
  local sum, calls, now, log, trail = 0, 0, 0, {}, {}
  local function none() end
  local function see(v)
    local kind = math_type(v)
    if kind == "integer" then
      sum = sum * 31 + v
    elseif kind and v == v then
      sum = sum * 37 + unpack("j", pack("d", v))
    elseif type(v) == "string" then
      log[#log + 1] = v
    else
      sum = sum * 41 + #type(v) + (v and 1 or 0)
    end
    return v
  end
  local function see_all(...)
    local values = { ... }
    for i = 1, select("#", ...) do see(values[i]) end
    sum = sum + select("#", ...)
  end
  local function look(...)
    for i = 1, select("#", ...) do
      local v = see((select(i, ...)))
      if type(v) == "table" then
        see_all(rawget(v, "n"), rawget(v, "x"), rawget(v, "s"), rawget(v, "opt"))
        for k = 1, 6 do see(rawget(v, k)) end
      end
    end
  end
  local function no_nan(v)
    if v ~= v then return 0.5 end
    return v
  end
  local function peek(level)
    -- A library function's scratch values are its own affair, and a hook could count them.
    local frame = debug.getinfo(level, "S")
    if not frame or frame.what == "C" then return end
    for i = 1, 250 do
      local name, value = debug.getlocal(level, i)
      if not name then return end
      if name:byte() ~= 40 then see_all(#name, value) end
    end
  end
  local function poke(wanted, value)
    for i = 1, 250 do
      local name = debug.getlocal(2, i)
      if name == wanted then return see(debug.setlocal(2, i, value)) end
      if not name then return end
    end
  end
  local function poke_upvalue(f, wanted, value)
    local name = debug.getupvalue(f, 1)
    if name == wanted then debug.setupvalue(f, 1, value) end
  end
  local function section(f, ...)
    local ok, result = pcall(f, ...)
    debug.sethook()
    look(result)
    for i = 1, #trail do see(trail[i]) end
    print(ok and "done" or "raised", now, sum, calls)
    print(table.concat(log, "\n"))
    log, trail = {}, {}
  end
