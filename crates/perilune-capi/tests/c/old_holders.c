/* A new value that only an old userdata or an old C closure holds survives partial collections. */

#include "test.h"

static int exchange(lua_State *L) {
  if (lua_gettop(L) > 0) lua_replace(L, lua_upvalueindex(1));
  lua_pushvalue(L, lua_upvalueindex(1));
  return 1;
}

int main(void) {
  lua_State *L = open_state();
  lua_newuserdatauv(L, 1, 1);
  lua_setglobal(L, "userdata");
  lua_pushnil(L);
  lua_pushcclosure(L, exchange, 1);
  lua_setglobal(L, "closure");
  run(L,
      "collectgarbage('generational')\n"
      "local witness = setmetatable({}, {__mode = 'v'})\n"
      "local function store_new(store) witness[1] = {} store(witness[1]) end\n"
      "local function survives(store)\n"
      "  collectgarbage() collectgarbage() store_new(store) collectgarbage('step') collectgarbage('step')\n"
      "  return witness[1] ~= nil\n"
      "end\n"
      "return survives(function(value) debug.setuservalue(userdata, value) end), survives(closure),\n"
      "  survives(function(value) debug.setupvalue(closure, 1, value) end)");
  show(L, "user value, lua_replace, setupvalue");
  lua_close(L);
  return 0;
}
