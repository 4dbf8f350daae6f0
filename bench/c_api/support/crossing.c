/* Small C functions, so that the benchmarks measure the crossing between Lua and C. */
#include <stdlib.h>

#include "lauxlib.h"
#include "perilune.h"

/* Lua 5.4.8 loads this module too, and has only its one way to call finalizers. */
#pragma weak lua_setfinalizermode

static int add(lua_State *L) {
  lua_pushinteger(L, luaL_checkinteger(L, 1) + luaL_checkinteger(L, 2));
  return 1;
}

static int scale(lua_State *L) {
  lua_pushnumber(L, luaL_checknumber(L, 1) * luaL_optnumber(L, 2, 0.5));
  return 1;
}

static int first_byte(lua_State *L) {
  size_t length;
  lua_pushinteger(L, *luaL_checklstring(L, 1, &length));
  lua_pushboolean(L, length > 1);
  return 2;
}

/* fold(step, count, is_protected) */
static int fold(lua_State *L) {
  lua_Integer total = 0, count = luaL_checkinteger(L, 2);
  int is_protected = lua_toboolean(L, 3);
  for (lua_Integer n = 1; n <= count; n++) {
    lua_pushvalue(L, 1);
    lua_pushinteger(L, total);
    lua_pushinteger(L, n);
    if (!is_protected) lua_call(L, 2, 1);
    else if (lua_pcall(L, 2, 1, 0) != LUA_OK) return lua_error(L);
    total = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  lua_pushinteger(L, total);
  return 1;
}

static int make_points(lua_State *L) {
  int count = luaL_checkinteger(L, 1);
  lua_createtable(L, count, 0);
  for (int n = 1; n <= count; n++) {
    lua_createtable(L, 0, 3);
    lua_pushinteger(L, n);
    lua_setfield(L, -2, "x");
    lua_pushinteger(L, 2 * n);
    lua_setfield(L, -2, "y");
    lua_pushstring(L, n % 2 ? "odd" : "even");
    lua_setfield(L, -2, "label");
    lua_rawseti(L, -2, n);
  }
  return 1;
}

static int sum_points(lua_State *L) {
  lua_Integer total = 0;
  for (lua_Integer n = 1; lua_rawgeti(L, 1, n) == LUA_TTABLE; n++) {
    lua_getfield(L, -1, "x");
    lua_getfield(L, -2, "y");
    total += lua_tointeger(L, -2) + lua_tointeger(L, -1);
    lua_pop(L, 2);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) total += lua_type(L, -1);
    lua_pop(L, 1);
  }
  lua_pushinteger(L, total);
  return 1;
}

static lua_Integer live_blocks;

static int new_block(lua_State *L) {
  long **block = lua_newuserdatauv(L, sizeof *block, 0);
  *block = calloc(4, sizeof **block);
  live_blocks++;
  luaL_setmetatable(L, "crossing.block");
  return 1;
}

static int bump(lua_State *L) {
  lua_pushinteger(L, ++**(long **)luaL_checkudata(L, 1, "crossing.block"));
  return 1;
}

static int free_block(lua_State *L) {
  free(*(long **)lua_touserdata(L, 1));
  live_blocks--;
  return 0;
}

static int count_blocks(lua_State *L) {
  lua_pushinteger(L, live_blocks);
  return 1;
}

static int set_finalizer_mode(lua_State *L) {
  static const char *const modes[] = {"protected", "direct", "nonresurrecting", NULL};
  if (lua_setfinalizermode) lua_setfinalizermode(L, luaL_checkoption(L, 1, NULL, modes));
  return 0;
}

int luaopen_crossing(lua_State *L) {
  static const luaL_Reg methods[] = {{"bump", bump}, {"__gc", free_block}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"add", add},
      {"scale", scale},
      {"first_byte", first_byte},
      {"fold", fold},
      {"make_points", make_points},
      {"sum_points", sum_points},
      {"new_block", new_block},
      {"count_blocks", count_blocks},
      {"set_finalizer_mode", set_finalizer_mode},
      {NULL, NULL},
  };
  luaL_newmetatable(L, "crossing.block");
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  luaL_newlib(L, functions);
  return 1;
}
