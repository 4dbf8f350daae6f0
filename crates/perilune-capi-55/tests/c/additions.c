/* The other things that 5.5 adds to the API. */
#include "test.h"

static int close_self(lua_State *L) { return lua_closethread(L, L), printf("it came back\n"), 0; }

/* The thread is never resumed, so it ends at the outermost protected call. */
static int call_on_new_thread(lua_State *L) {
  lua_State *thread = lua_newthread(L);
  lua_pushvalue(L, 1), lua_xmove(L, thread, 1);
  int status = lua_pcall(thread, 0, 0, 0);
  printf("status %d, height %d, %s\n", status, lua_gettop(thread), status ? luaL_optstring(thread, -1, "nil") : "no error");
  return 0;
}

/* The error goes where the function was, over the handler and the others. */
static int call_over_values(lua_State *L) {
  lua_State *thread = lua_newthread(L);
  int count = (int)lua_tointeger(L, 2);
  lua_checkstack(thread, count + 1);
  for (int index = 0; index < count; index++) lua_getglobal(thread, "tostring");
  lua_pushvalue(L, 1), lua_xmove(L, thread, 1);
  int status = lua_pcall(thread, 0, 0, 1);
  printf("status %d, height %d\n", status, lua_gettop(thread));
  if (status) printf("%s %s\n", lua_tostring(thread, 1), lua_tostring(thread, -1));
  return 0;
}

/* The thread waits for the one that calls this. */
static int close_resumer(lua_State *L) {
  lua_State *resumer = lua_tothread(L, 1);
  lua_pushcfunction(resumer, close_self), lua_pcall(resumer, 0, 0, 0);
  return printf("it came back\n"), 0;
}

static int extra_arguments(lua_State *L) {
  lua_Debug frame;
  lua_getstack(L, 0, &frame), lua_getinfo(L, "t", &frame);
  printf("%d extra of %d\n", frame.extraargs, lua_gettop(L));
  return luaL_checkinteger(L, 1), 0;
}

static void numbers(lua_State *L) {
  char text[LUA_N2SBUFFSZ];
  run(L, "return 1, -0.0, 0.1, 1 / 3, 2^63, math.mininteger, 1e100, '10', nil");
  for (int index = 1; index <= lua_gettop(L); index++) {
    unsigned size = lua_numbertocstring(L, index, strcpy(text, "unchanged") ? text : NULL);
    printf("%u %s %s\n", size, text, luaL_typename(L, index));
  }
  lua_settop(L, 0);
  STEP(lua_pushfstring(L, "%f %f %I %U", 0.1 + 0.2, 1.0, (lua_Integer)-1, 0x20ACL));
  lua_settop(L, 0);
}

static void selected_libraries(void) {
  lua_State *L = lua_newstate(luaL_alloc, NULL);
  luaL_openselectedlibs(L, LUA_GLIBK | LUA_LOADLIBK | LUA_STRLIBK, LUA_MATHLIBK | LUA_STRLIBK);
  INTEGER(lua_gettop(L));
  run(L, "print(type(string), math, io, table, type(package.preload.math), package.preload.string, package.preload.io)");
  run(L, "print(require 'math'.floor(2.5), math)");
  lua_close(L);
}

int main(void) {
  lua_State *L = open_state();
  numbers(L), selected_libraries();
  REGISTER(close_self), REGISTER(close_resumer), REGISTER(call_on_new_thread), REGISTER(call_over_values);
  REGISTER(extra_arguments);
  run(L,
      "local function closer(name) return setmetatable({}, { __close = function(...) print(name, select('#', ...)) end }) end\n"
      "local thread = coroutine.create(function()\n"
      "  local outer <close> = closer 'outer'\n"
      "  print(pcall(function() local inner <close> = closer 'inner' close_self() end))\n"
      "end)\n"
      "print(coroutine.resume(thread)) print(coroutine.status(thread))\n"
      "call_on_new_thread(function() local own <close> = closer 'own' pcall(close_self) print 'went on' end)\n"
      "call_on_new_thread(function() local _ <close> = setmetatable({}, { __close = function() error('late', 0) end }) close_self() end)\n"
      "call_on_new_thread(function() local _ <close> = setmetatable({}, { __close = close_self }) error 'first' end)\n"
      "local function fail() local _ <close> = setmetatable({}, { __close = function() error('late', 0) end }) close_self() end\n"
      "call_over_values(fail, 1) call_over_values(fail, 3) call_over_values(close_self, 2)\n"
      "local inner = coroutine.create(close_resumer)\n"
      "print(coroutine.resume(coroutine.create(function() coroutine.resume(inner, coroutine.running()) print 'went on' end)))\n"
      "collectgarbage() print(coroutine.status(inner), pcall(coroutine.close, inner)) print(coroutine.resume(inner))\n"
      "local once = setmetatable({}, { __call = extra_arguments })\n"
      "print(pcall(extra_arguments, 1)) print(pcall(once, 1)) print(pcall(setmetatable({}, { __call = once })))");
  QUERY(lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD));
  QUERY(lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS));
  lua_settop(L, 0);

  /* A chunk that stays where it is. */
  size_t size;
  run(L, "return string.dump(function() return ('long'):rep(2) .. ' and a constant that is too long to be a short string' end)");
  const char *chunk = lua_tolstring(L, 1, &size);
  INTEGER(luaL_loadbufferx(L, chunk, size, "=fixed", "B")), lua_call(L, 0, 1), TEXT(lua_tostring(L, -1));
  INTEGER(luaL_loadbufferx(L, "return", 6, "=fixed", "B")), TEXT(lua_tostring(L, -1));
  load(L, "error()"), INTEGER(lua_pcall(L, 0, 0, 0)), TEXT(lua_tostring(L, -1));
  (void)luaL_makeseed(L);
  lua_close(L);
  return 0;
}
