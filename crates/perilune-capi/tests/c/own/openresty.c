/* OpenResty's additions. The record follows their description. */
#include "test.h"

#include "luajit.h"

#if !defined(OPENRESTY_LUAJIT) || !defined(HAVE_LUA_RESETTHREAD)
#error "luajit.h lacks its macros"
#endif

static int first_pointer(lua_State *L) { return lua_pushstring(L, lua_getexdata(L)), 1; }

int main(void) {
  lua_State *L = open_state();
  TEXT(lua_getexdata(L)), TEXT(lua_getexdata2(L));
  lua_setexdata(L, "one"), lua_setexdata2(L, "two");
  lua_State *thread = lua_newthread(L);
  TEXT(lua_getexdata(thread)), TEXT(lua_getexdata2(thread));
  lua_setexdata(thread, "own");
  TEXT(lua_getexdata(L)), TEXT(lua_getexdata(lua_newthread(thread)));
  REGISTER(first_pointer);
  run(thread, "print(coroutine.wrap(first_pointer)())");

  run(L, "print((pcall(require, 'ffi')), (pcall(require, 'table.new')))");
  luaL_requiref(L, "ffi", luaopen_ffi, 0);
  run(L, "local ffi = require 'ffi' print(ffi.string(require 'thread.exdata'()), ffi.string(require 'thread.exdata2'()))");

  const char *bodies[] = {"coroutine.yield(1)", "error 'failed'", "return 1, 2"};
  for (int n = 0, results; n < 3; n++) {
    lua_settop(thread, 0), load(thread, bodies[n]), lua_setexdata(thread, "own");
    printf("%d", lua_resume(thread, L, 0, &results));
    lua_resetthread(L, thread);
    printf(" is reset to %d, with %d values and %s\n", lua_status(thread), lua_gettop(thread), (char *)lua_getexdata(thread));
  }
  INTEGER(lua_resetthread(thread));

  INTEGER(lua_gc(L, LUA_GCSETSTEPSIZE, 300)), INTEGER(lua_gc(L, LUA_GCSETSTEPSIZE, -5));
  run(L, "print(collectgarbage('setstepsize', 1024 * 1024), collectgarbage('setstepsize', 0), collectgarbage('setstepsize', 1))");
  run(L, "collectgarbage 'incremental' local live = {} for n = 1, 3000 do live[n] = {} end\n"
         "local function steps(size) collectgarbage('setstepsize', size) collectgarbage() local count = 1\n"
         "  while not collectgarbage 'step' do count = count + 1 end return count end\n"
         "print(steps(1) > 1, steps(65536))");
  lua_close(L);
  return 0;
}
