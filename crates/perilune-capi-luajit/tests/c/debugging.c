/* The debug interface, in which a function's environment is no upvalue. */

#include "test.h"

static int inspects(lua_State *L) {
  lua_Debug record;
  for (int level = 0; lua_getstack(L, level, &record); level++) {
    lua_getinfo(L, "nSlu", &record);
    printf("%d: %s %s, %s %s:%d-%d at %d, %d upvalues\n", level, record.namewhat, or_null(record.name), record.what,
           record.short_src, record.linedefined, record.lastlinedefined, record.currentline, record.nups);
  }
  lua_getstack(L, 1, &record);
  TEXT(lua_getlocal(L, &record, 1));
  lua_pushinteger(L, 42);
  TEXT(lua_setlocal(L, &record, 1));
  return 0;
}

static void trace(lua_State *L, lua_Debug *record) {
  lua_getinfo(L, "l", record);
  printf("event %d at %d\n", record->event, record->currentline);
}

static void stop(lua_State *L, lua_Debug *record) {
  (void)record;
  lua_sethook(L, NULL, 0, 0);
  luaL_error(L, "stopped");
}

static int append(lua_State *L, const void *bytes, size_t size, void *buffer) {
  (void)L;
  luaL_addlstring(buffer, bytes, size);
  return 0;
}

int main(void) {
  lua_State *L = open_state();
  REGISTER(inspects);
  STEP(run(L, "local up = 1\nlocal function f(a)\ninspects()\nreturn a + up\nend\nreturn f, (f(1))"));
  TEXT(lua_getupvalue(L, 1, 1));
  TEXT(lua_getupvalue(L, 1, 2));
  TEXT(lua_setupvalue(L, 1, 1));
  lua_settop(L, 0);

  load(L, "local a = 1\nlocal b = 2\nreturn a + b");
  lua_sethook(L, trace, LUA_MASKLINE | LUA_MASKRET, 0);
  INTEGER(lua_gethook(L) == trace && lua_gethookmask(L) == (LUA_MASKLINE | LUA_MASKRET));
  STEP(lua_call(L, 0, 1));
  lua_sethook(L, stop, LUA_MASKCOUNT, 10);
  load(L, "for i = 1, 1e9 do end");
  INTEGER(lua_pcall(L, 0, 0, 0));
  lua_settop(L, 0);

  lua_State *other = open_state();
  luaL_Buffer buffer;
  luaL_buffinit(other, &buffer);
  load(L, "return type(print), ...");
  INTEGER(lua_dump(L, append, &buffer));
  luaL_pushresult(&buffer);
  INTEGER(lua_tostring(other, 1)[0]);
  INTEGER(luaL_loadbuffer(other, lua_tostring(other, 1), lua_objlen(other, 1), NULL));
  STEP(lua_call(other, 0, 1); lua_pushstring(L, lua_tostring(other, -1)));
  QUERY(luaL_loadbuffer(L, "\033LJ\001", 4, "=old"));
  lua_close(other);
  lua_close(L);
  return 0;
}
