/* Numbers, cdata, references, buffers and the stack. */

#include <stdint.h>

#include "test.h"

static int pushes_many(lua_State *L) {
  for (int number = 0; number < 30000; number++) lua_pushinteger(L, number);
  lua_pushinteger(L, lua_gettop(L));
  return 1;
}

static int wants_a_table(lua_State *L) {
  run(L, "return 1LL");
  luaL_checktype(L, 1, LUA_TTABLE);
  return 0;
}

static int builds_text(lua_State *L) {
  luaL_Buffer buffer;
  luaL_buffinit(L, &buffer);
  for (int number = 0; number < 9000; number++) {
    luaL_addchar(&buffer, 'a' + number % 26);
    lua_pushinteger(L, number);
    luaL_addvalue(&buffer);
    if (number % 1000 == 0) {
      memset(luaL_prepbuffer(&buffer), '-', LUAL_BUFFERSIZE);
      luaL_addsize(&buffer, LUAL_BUFFERSIZE);
    }
    luaL_addstring(&buffer, ", ");
  }
  luaL_pushresult(&buffer);
  unsigned sum = 0;
  for (const char *text = lua_tostring(L, -1); *text; text++) sum = sum * 31 + *text;
  lua_pushfstring(L, "%d values, %d bytes, sum %u", lua_gettop(L), (int)lua_objlen(L, -1), sum);
  return 1;
}

static const luaL_Reg functions[] = {{"many", pushes_many}, {NULL, NULL}};

static int registers(lua_State *L) {
  luaL_register(L, "outer.inner", functions);
  run(L, "return type(outer.inner.many), package.loaded['outer.inner'] == outer.inner");
  luaL_register(L, "print.inner", functions);
  return 0;
}

static int new_reference(lua_State *L) {
  lua_newtable(L);
  return luaL_ref(L, LUA_REGISTRYINDEX);
}

int main(void) {
  INTEGER(sizeof(lua_Debug));
  INTEGER(sizeof(luaL_Buffer));
  lua_State *L = luaL_newstate();
  /* Later versions of LuaJIT start with this entry. */
  lua_pushnil(L), lua_setfield(L, LUA_REGISTRYINDEX, "_VMEVENTS");
  QUERY((lua_pushnil(L), lua_next(L, LUA_REGISTRYINDEX)));
  luaL_openlibs(L);

  INTEGER(new_reference(L));
  INTEGER(new_reference(L));
  STEP(luaL_unref(L, LUA_REGISTRYINDEX, 1); lua_rawgeti(L, LUA_REGISTRYINDEX, 0));
  INTEGER(new_reference(L));
  INTEGER(new_reference(L));
  lua_settop(L, 0);

  run(L, "local ffi = require 'ffi' return ffi.new('int[1]', 7), ffi.cast('void *', 0x1234), 5LL");
  QUERY(lua_type(L, 1));
  INTEGER(*(const int *)lua_topointer(L, 1));
  INTEGER(*(const intptr_t *)lua_topointer(L, 2));
  INTEGER(lua_isnumber(L, 3) + lua_isuserdata(L, 1) + (lua_touserdata(L, 1) != NULL));
  lua_settop(L, 0);

  lua_pushlightuserdata(L, (void *)~(uintptr_t)0);
  INTEGER((intptr_t)lua_touserdata(L, -1));
  STEP(lua_pushnumber(L, -2.7); lua_pushinteger(L, (1LL << 53) + 1); lua_pushstring(L, " 0x10 "));
  INTEGER(luaL_checkinteger(L, 2));
  INTEGER(lua_tointeger(L, 3));
  FLOAT(lua_tonumber(L, 4));
  STEP(lua_newuserdata(L, 1); lua_setglobal(L, "late"));
  run(L, "local methods = {} debug.setmetatable(late, methods) function methods.__gc() print 'finalized' end");
  QUERY(lua_objlen(L, 2));
  QUERY(lua_lessthan(L, 2, 4) + 2 * lua_equal(L, 3, 3) + 4 * lua_equal(L, 3, 9));
  TEXT(lua_pushfstring(L, "%5d|%x|%.2f|%f|%s|%u|%c|%%", 1, 255, 1.5, 3.0, (char *)0, 7u, 'c'));
  INTEGER(lua_checkstack(L, 7000));
  INTEGER(lua_checkstack(L, 9000));

  ATTEMPT(pushes_many);
  ATTEMPT(wants_a_table);
  ATTEMPT(builds_text);
  ATTEMPT(registers);
  QUERY(lua_cpcall(L, wants_a_table, NULL));
  lua_close(L);
  return 0;
}
