/* Tables, metatables, user values and references. */
#include "test.h"

static char key;

static int index_number(lua_State *L) { return lua_pushinteger(L, 1), lua_getfield(L, 1, "x"); }
static int nil_key(lua_State *L) { return lua_newtable(L), lua_pushnil(L), lua_pushnil(L), lua_rawset(L, 1), 0; }
static int nan_key(lua_State *L) { return run(L, "return {}, 0/0, 1"), lua_settable(L, 1), 0; }
static int unknown_key(lua_State *L) { return lua_newtable(L), lua_pushstring(L, "k"), lua_next(L, 1); }
static int huge_userdata(lua_State *L) { return !lua_newuserdatauv(L, (size_t)-1, 0); }
static int odd_length(lua_State *L) { return run(L, "return setmetatable({}, {__len = type})"), luaL_len(L, 1); }

static void access_all(lua_State *L) {
  lua_pushstring(L, "field"), lua_setfield(L, 1, "name");
  lua_pushstring(L, "element"), lua_seti(L, -2, 1);
  lua_pushnumber(L, 2), lua_pushstring(L, "keyed"), lua_settable(L, -3);
  lua_pushboolean(L, 1), lua_pushstring(L, "raw"), lua_rawset(L, -3);
  lua_pushstring(L, "far"), lua_rawseti(L, 1, LUA_MAXINTEGER);
  lua_pushstring(L, "pointed"), lua_rawsetp(L, 1, &key);
  QUERY(lua_getfield(L, 1, "name"));
  QUERY(lua_getfield(L, 1, "a name that is much too long to be a short string in Lua"));
  QUERY(lua_geti(L, 1, 2));
  QUERY((lua_pushinteger(L, 1), lua_gettable(L, 1)));
  lua_settop(L, 1);
  QUERY((lua_pushboolean(L, 1), lua_rawget(L, -2)));
  QUERY(lua_rawgeti(L, 1, 1));
  QUERY(lua_rawgeti(L, 1, LUA_MAXINTEGER));
  QUERY(lua_rawgetp(L, 1, &key));
  int count = 0;
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) count++;
  QUERY(count);
  INTEGER(lua_rawlen(L, 1)), INTEGER(luaL_len(L, 1));
  lua_settop(L, 0);
}

static void metatables(lua_State *L) {
  QUERY(luaL_newmetatable(L, "Point"));
  QUERY(luaL_newmetatable(L, "Point"));
  QUERY(lua_getfield(L, 1, "__name"));
  lua_settop(L, 0);
  void *point = lua_newuserdatauv(L, 16, 2);
  QUERY(lua_getmetatable(L, 1));
  INTEGER(luaL_testudata(L, 1, "Point") == NULL), INTEGER(luaL_testudata(L, 1, "Unknown") == NULL);
  STEP(luaL_setmetatable(L, "Point"));
  INTEGER(luaL_checkudata(L, -1, "Point") == point), INTEGER(luaL_testudata(L, 1, LUA_FILEHANDLE) == NULL);
  QUERY(luaL_getmetafield(L, 1, "__index"));
  QUERY(luaL_getmetafield(L, 1, "__name"));
  QUERY(luaL_callmeta(L, 1, "__tostring"));
  INTEGER(strncmp(luaL_tolstring(L, 1, NULL), "Point: 0x", 9));
  lua_settop(L, 1);
  run(L, "debug.getregistry().Point.__tostring = function(point) return 'a ' .. type(point) end");
  QUERY(luaL_callmeta(L, -1, "__tostring"));
  STEP(luaL_tolstring(L, -2, NULL), lua_pushnil(L), luaL_tolstring(L, -1, NULL));
  STEP(lua_settop(L, 1), lua_pushnumber(L, 1), luaL_tolstring(L, -1, NULL));
  lua_settop(L, 1);
  for (int number = 0; number <= 3; number++) QUERY((lua_pushfstring(L, "value %d", number), lua_setiuservalue(L, 1, number)));
  lua_gc(L, LUA_GCCOLLECT);
  for (int number = 0; number <= 3; number++) QUERY(lua_getiuservalue(L, 1, number));
  STEP(lua_settop(L, 0), run(L, "return 0, {__index = {kind = 'number'}}"), lua_setmetatable(L, 1));
  STEP(run(L, "return (1.5).kind"), lua_pushnil(L), lua_setmetatable(L, 1));
  QUERY(lua_getmetatable(L, 1));
  lua_settop(L, 0);
}

static void references(lua_State *L, int table) {
  int top = lua_gettop(L);
  for (int n = 0; n < 3; n++) QUERY((lua_pushinteger(L, n * 10), luaL_ref(L, table)));
  QUERY((lua_pushnil(L), luaL_ref(L, table)));
  lua_pushstring(L, "a");
  int first = luaL_ref(L, table);
  lua_pushstring(L, "b");
  int second = luaL_ref(L, table);
  luaL_unref(L, table, first), luaL_unref(L, table, second), luaL_unref(L, table, LUA_NOREF);
  for (int n = 0; n < 3; n++) QUERY((lua_pushinteger(L, n), luaL_ref(L, table)));
  QUERY(lua_rawgeti(L, table, first));
  lua_settop(L, top);
}

int main(void) {
  lua_State *L = open_state();
  lua_createtable(L, 4, 100), access_all(L);
  run(L, "return setmetatable({}, {__index = function(_, k) return 'got ' .. k end, "
         "__newindex = function(_, k, v) print('set', k, v) end})");
  access_all(L);
  metatables(L);
  references(L, LUA_REGISTRYINDEX);
  lua_newtable(L), references(L, 1);

  STEP(lua_settop(L, 0), lua_pushinteger(L, 5), lua_setglobal(L, "five"), run(L, "return five"));
  QUERY(lua_getglobal(L, "absent"));
  QUERY(luaL_getsubtable(L, LUA_REGISTRYINDEX, "own"));
  QUERY(luaL_getsubtable(L, LUA_REGISTRYINDEX, "own"));
  INTEGER(lua_rawequal(L, -1, -2));
  lua_settop(L, 0);
  /* A host may replace the globals. */
  run(L, "return setmetatable({five = 'other'}, {__index = _G})"), lua_rawseti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
  STEP(lua_getglobal(L, "five"), run(L, "return five, type(print)"));
  ATTEMPT(index_number), ATTEMPT(nil_key), ATTEMPT(nan_key), ATTEMPT(unknown_key), ATTEMPT(huge_userdata);
  ATTEMPT(odd_length);
  lua_close(L);
  return 0;
}
