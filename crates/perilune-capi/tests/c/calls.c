/* C functions, calls in both directions, errors and argument checks. */
#include "test.h"

static int count_up(lua_State *L) {
  lua_pushinteger(L, lua_tointeger(L, lua_upvalueindex(1)) + 1);
  lua_copy(L, -1, lua_upvalueindex(1));
  lua_pushstring(L, lua_tostring(L, lua_upvalueindex(2)));
  lua_pushstring(L, luaL_typename(L, lua_upvalueindex(2)));
  lua_pushstring(L, luaL_typename(L, lua_upvalueindex(3)));
  return 4;
}

static int identity(lua_State *L) { return lua_gettop(L); }
static int throw(lua_State *L) { return lua_error(L); }
static int complain(lua_State *L) { return luaL_error(L, "complaint %d", 7); }
static int call(lua_State *L) { return lua_call(L, lua_gettop(L) - 1, LUA_MULTRET), lua_gettop(L); }
static int where(lua_State *L) { return luaL_where(L, luaL_checkinteger(L, 1)), 1; }
static int trace(lua_State *L) { return luaL_traceback(L, L, lua_tostring(L, 1), 1), 1; }
static int greedy(lua_State *L) { return luaL_checkstack(L, 2000000, lua_tostring(L, 1)), 0; }
static int old_version(lua_State *L) { return luaL_checkversion_(L, 503, LUAL_NUMSIZES), 0; }
static int other_numbers(lua_State *L) { return luaL_checkversion_(L, LUA_VERSION_NUM, 72), 0; }

static int check(lua_State *L) {
  static const char *const kinds[] = {"integer", "number", "string", "table", "any", "file", "optional", "last", NULL};
  size_t length;
  switch (luaL_checkoption(L, 1, "any", kinds)) {
  case 0: return lua_pushinteger(L, luaL_checkinteger(L, 2)), 1;
  case 1: return lua_pushnumber(L, luaL_checknumber(L, 2)), 1;
  case 2: return luaL_checklstring(L, 2, &length), lua_pushinteger(L, length), 2;
  case 3: return luaL_checktype(L, 2, LUA_TTABLE), 0;
  case 4: return luaL_checkany(L, 2), 0;
  case 5: return luaL_checkudata(L, 2, LUA_FILEHANDLE), 0;
  case 6:
    lua_settop(L, 2);
    lua_pushinteger(L, luaL_optinteger(L, 2, 4)), lua_pushnumber(L, luaL_optnumber(L, 2, 0.5));
    lua_pushstring(L, luaL_optlstring(L, 2, "none", &length)), lua_pushinteger(L, length);
    return 4;
  default:
    luaL_argcheck(L, luaL_checkinteger(L, -1) > 0, 2, "not positive");
    luaL_argexpected(L, 0, 2, "miracle");
    return 0;
  }
}

static int open_module(lua_State *L) {
  static const luaL_Reg functions[] = {{"count", count_up}, {"later", NULL}, {NULL, NULL}};
  show(L, "opening");
  luaL_checkversion(L), luaL_newlibtable(L, functions);
  lua_pushinteger(L, 10), lua_pushinteger(L, 20), luaL_setfuncs(L, functions, 2);
  return 1;
}

/* An error must leave the registers that a caller keeps as they were. */
static __attribute__((optimize("O2"), noinline)) void keep_registers(lua_State *L, long n, double x) {
  long a = n * 3, b = n * 5, c = n * 7, d = n * 11;
  double y = x * 3, z = x * 5;
  for (int round = 0; round < 3; round++) {
    lua_pushcfunction(L, complain);
    a += lua_pcall(L, 0, 0, 0), b += a, c += b, d += c, y += z, z += d;
    lua_pop(L, 1);
  }
  printf("%ld %ld %ld %ld %g %g\n", a, b, c, d, y, z);
}

int main(void) {
  lua_State *L = open_state();
  REGISTER(identity), REGISTER(throw), REGISTER(complain), REGISTER(call), REGISTER(where), REGISTER(trace);
  REGISTER(greedy), REGISTER(check);
  STEP(luaL_requiref(L, "module", open_module, 1), luaL_requiref(L, "module", open_module, 0));
  run(L, "print(module.count()) print(require 'module'.count()) print(module.later)");
  lua_settop(L, 0);

  lua_pushcfunction(L, identity), lua_getglobal(L, "identity");
  INTEGER(lua_rawequal(L, 1, 2)), INTEGER(lua_tocfunction(L, 2) == identity);
  lua_settop(L, 0), lua_getglobal(L, "select"), lua_pushcfunction(L, lua_tocfunction(L, 1));
  INTEGER(lua_rawequal(L, 1, 2));
  lua_CFunction select = lua_tocfunction(L, 1);
  lua_settop(L, 0), lua_pushinteger(L, 2), lua_pushstring(L, "a"), lua_pushstring(L, "b");
  INTEGER(select(L)), TEXT(lua_tostring(L, -1));
  STEP(lua_settop(L, 0), run(L, "local weak = setmetatable({identity}, {__mode = 'v'}) identity = nil "
                                "collectgarbage() identity = weak[1] return identity"));

  for (int results = LUA_MULTRET; results <= 3; results++)
    STEP(lua_settop(L, 0), load(L, "return ..., 2"), lua_pushinteger(L, 1), lua_call(L, 1, results));
  STEP(lua_settop(L, 0), run(L, "return setmetatable({}, {__call = identity}), 1"), lua_call(L, 1, 2));
  run(L, "print(select('#', call(identity, table.unpack({}, 1, 3000))))\n"
         "print(pcall(throw, 1, false)) print(pcall(complain)) print(pcall(function() complain() end))\n"
         "print(pcall(call, call, call, error, 'deep')) print(pcall(call, 5))\n"
         "print(where(0), where(1), where(9), where(-1))\n"
         "local function endless() return call(endless) end print(pcall(endless))\n"
         "print(pcall(greedy)) print(pcall(greedy, 'why'))\n"
         "local sum = 0 for n = 1, 2000 do sum = sum + identity(n) + (pcall(throw, n) and 0 or 1) end print(sum)\n"
         "local function try(...) print(pcall(function(...) return check(...) end, ...)) end\n"
         "for _, kind in ipairs {'integer', 'number', 'string', 'table', 'any', 'file', 'optional', 'last'} do\n"
         "  try(kind) try(kind, nil) try(kind, 0) try(kind, '12') try(kind, 1.5) try(kind, io.stdout)\n"
         "end\n"
         "try() try('what') try({}) print(pcall(function() local t = {check = check} t:check() end))");

  lua_settop(L, 0), lua_pushcfunction(L, trace);
  QUERY((load(L, "local function inner() call(error, 'traced') end inner()"), lua_pcall(L, 0, 0, -2)));
  lua_settop(L, 0), lua_pushcfunction(L, throw);
  QUERY((load(L, "error 'again'"), lua_pcall(L, 0, 0, 1)));
  lua_settop(L, 0);
  QUERY((lua_pushnil(L), lua_pushinteger(L, 1), lua_pcall(L, 1, 3, 0)));
  ATTEMPT(old_version), ATTEMPT(other_numbers);
  keep_registers(L, lua_version(L), lua_version(L));
  lua_close(L);
  return 0;
}
