/* Environments of functions, userdata and threads, and the pseudo-indices. */

#include "test.h"

static void push_environment(lua_State *L, const char *name) {
  lua_newtable(L);
  lua_pushstring(L, name);
  lua_setfield(L, -2, "name");
}

/* Replaces the value on top by the name in its environment. */
static void name_environment(lua_State *L) {
  lua_getfenv(L, -1);
  lua_getfield(L, -1, "name");
  lua_replace(L, -3);
  lua_pop(L, 1);
}

static int own_name(lua_State *L) {
  lua_getfield(L, LUA_ENVIRONINDEX, "name");
  return 1;
}

static int bequeaths(lua_State *L) {
  push_environment(L, "private");
  lua_replace(L, LUA_ENVIRONINDEX);
  lua_newuserdata(L, 1);
  name_environment(L);
  lua_pushcfunction(L, own_name);
  lua_call(L, 0, 1);
  load(L, "return name");
  lua_call(L, 0, 1);
  return 3;
}

static int counts(lua_State *L) {
  lua_pushinteger(L, lua_tointeger(L, lua_upvalueindex(1)) + 1);
  lua_pushvalue(L, -1);
  lua_replace(L, lua_upvalueindex(1));
  lua_pushinteger(L, lua_type(L, lua_upvalueindex(2)));
  return 2;
}

int main(void) {
  lua_State *L = open_state();
  run(L, "name = 'global'");
  ATTEMPT(own_name);
  ATTEMPT(bequeaths);
  ATTEMPT(own_name);
  STEP(lua_pushinteger(L, 5); lua_pushcclosure(L, counts, 1); lua_setglobal(L, "counts"));
  STEP(run(L, "counts() return counts()"); lua_remove(L, 1); lua_insert(L, 1));
  lua_settop(L, 0);

  STEP(load(L, "return name"); push_environment(L, "of a function"));
  QUERY(lua_setfenv(L, 1));
  STEP(lua_call(L, 0, 1); push_environment(L, "of a string"));
  QUERY(lua_setfenv(L, 1));
  STEP(lua_getfenv(L, 1));
  lua_settop(L, 0);

  STEP(lua_newuserdata(L, 8); push_environment(L, "of a userdata"); lua_setfenv(L, 1));
  STEP(lua_gc(L, LUA_GCCOLLECT, 0); name_environment(L));

  lua_State *thread = lua_newthread(L);
  STEP(push_environment(L, "of a thread"); lua_setfenv(L, -2));
  STEP(run(thread, "return name"); lua_getglobal(thread, "name"); lua_xmove(thread, L, 2));
  STEP(lua_newthread(thread); name_environment(thread); lua_xmove(thread, L, 1));
  STEP(lua_resetthread(L, thread); lua_getglobal(thread, "name"); lua_xmove(thread, L, 1));
  lua_settop(L, 0);

  STEP(load(L, "return name"); lua_pushthread(L); push_environment(L, "new globals"); lua_setfenv(L, -2); lua_pop(L, 1));
  STEP(lua_call(L, 0, 1); run(L, "return name"); lua_getglobal(L, "name"));
  STEP(push_environment(L, "replaced"); lua_replace(L, LUA_GLOBALSINDEX); run(L, "return name"));
  lua_close(L);
  return 0;
}
