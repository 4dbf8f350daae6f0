/* Indices, moving values, conversions and operators. */
#include <limits.h>

#include "test.h"

static void moves(lua_State *L) {
  for (int n = 1; n <= 6; n++) lua_pushinteger(L, n);
  QUERY(lua_absindex(L, -2));
  INTEGER(lua_absindex(L, LUA_REGISTRYINDEX));
  for (int places = -5; places <= 5; places++) STEP(lua_rotate(L, 2, places));
  STEP(lua_rotate(L, -1, 1), lua_rotate(L, -1, -1));
  STEP(lua_insert(L, 1));
  STEP(lua_remove(L, -3));
  STEP(lua_replace(L, 2));
  STEP(lua_copy(L, 1, -1));
  STEP(lua_pushvalue(L, -2), lua_pushvalue(L, 10));
  STEP(lua_settop(L, 9));
  STEP(lua_settop(L, -4));
  STEP(lua_settop(L, 0));
  INTEGER(lua_checkstack(L, 1000000)), INTEGER(lua_checkstack(L, INT_MAX)), INTEGER(lua_checkstack(L, 5000));
  lua_gc(L, LUA_GCCOLLECT);
  for (int n = 0; n < 5000; n++) lua_pushinteger(L, n);
  INTEGER(lua_tointeger(L, 4000));
  lua_settop(L, 0);
}

static int nothing(lua_State *L) { return 0; }

static void conversions(lua_State *L) {
  run(L, "return nil, false, true, 3, 3.0, 3.5, 2^63, '0x10', ' 1e2 ', '1.5', 'x', '1\\0', {}, print, load ''");
  lua_pushlightuserdata(L, L), lua_newuserdatauv(L, 7, 0), lua_pushthread(L), lua_pushcfunction(L, nothing);
  luaL_checkstack(L, 5, NULL);
  for (int index = 1, top = lua_gettop(L); index <= top + 1; index++) {
    int is_number, is_integer;
    size_t length = 99;
    lua_Number number = lua_tonumberx(L, index, &is_number);
    lua_Integer integer = lua_tointegerx(L, index, &is_integer);
    printf("%d %s: is %d%d%d%d%d%d, %d %g, %d %lld, length %d, pointers %d%d%d%d", lua_type(L, index),
           luaL_typename(L, index), lua_isnumber(L, index), lua_isinteger(L, index), lua_isstring(L, index),
           lua_iscfunction(L, index), lua_isuserdata(L, index), lua_toboolean(L, index), is_number, number, is_integer,
           integer, (int)lua_rawlen(L, index), !!lua_topointer(L, index), !!lua_touserdata(L, index),
           !!lua_tothread(L, index), !!lua_tocfunction(L, index));
    const char *text = lua_tolstring(L, index, &length);
    printf(", text %s (%d), now %s\n", or_null(text), (int)length, luaL_typename(L, index));
  }
  lua_settop(L, 0);
  QUERY(lua_stringtonumber(L, " 0x1p4 "));
  QUERY(lua_stringtonumber(L, "12"));
  QUERY(lua_stringtonumber(L, "12x"));
  lua_settop(L, 0);
}

static int divide_by_zero(lua_State *L) {
  lua_pushinteger(L, 1), lua_pushinteger(L, 0), lua_arith(L, LUA_OPIDIV);
  return 1;
}

static int compare_tables(lua_State *L) {
  lua_newtable(L), lua_newtable(L);
  return lua_compare(L, 1, 2, LUA_OPLT);
}

static int join_table(lua_State *L) {
  lua_pushinteger(L, 1), lua_newtable(L), lua_concat(L, 2);
  return 1;
}

static void operators(lua_State *L) {
  for (int operation = LUA_OPADD; operation <= LUA_OPBNOT; operation++) {
    lua_pushinteger(L, -7);
    if (operation < LUA_OPUNM) lua_pushinteger(L, 2);
    lua_arith(L, operation);
  }
  show(L, "arithmetic");
  STEP(lua_settop(L, 0), lua_pushstring(L, "10"), lua_pushnumber(L, 0.5), lua_arith(L, LUA_OPMUL));
  lua_settop(L, 0);
  run(L, "local mt = {__add = function() return 'sum' end, __eq = function() return 1 end, __len = function() "
         "return 'long' end, __lt = function() return false end, __le = function() return true end, "
         "__concat = function(a, b) return type(a) .. type(b) end} "
         "return setmetatable({}, mt), setmetatable({}, mt), 1, 1.0");
  for (int operation = LUA_OPEQ; operation <= LUA_OPLE; operation++)
    printf("%d %d %d\n", lua_compare(L, 1, 2, operation), lua_compare(L, 3, 4, operation), lua_compare(L, 3, 9, operation));
  INTEGER(lua_rawequal(L, 1, 2)), INTEGER(lua_rawequal(L, 3, 4)), INTEGER(lua_rawequal(L, 8, 9));
  STEP(lua_len(L, 1));
  STEP(lua_concat(L, 3));
  STEP(lua_concat(L, 2));
  STEP(lua_arith(L, LUA_OPADD));
  STEP(lua_concat(L, 0), lua_pushinteger(L, 5), lua_concat(L, 1));
  ATTEMPT(divide_by_zero), ATTEMPT(compare_tables), ATTEMPT(join_table);
}

int main(void) {
  lua_State *L = open_state();
  moves(L), conversions(L), operators(L);
  lua_close(L);
  return 0;
}
