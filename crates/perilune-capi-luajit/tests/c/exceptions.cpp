// Errors unwind C++ frames, and C++ exceptions cross Lua's. needs: g++ valgrind: no

#include <initializer_list>
#include <stdexcept>

#include "test.h"

struct Guard {
  const char *name;
  ~Guard() { printf("  %s is destroyed\n", name); }
};

static int fail(lua_State *L) {
  Guard guard{"fail"};
  return luaL_error(L, "boom");
}

static int throws(lua_State *) {
  Guard guard{"throws"};
  throw std::runtime_error("from C++");
}

static int through(lua_State *L) {
  Guard guard{"through"};
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

static int catches(lua_State *L) {
  try {
    lua_call(L, 0, 0);
  } catch (std::exception &caught) {
    lua_pushstring(L, caught.what());
    return 1;
  } catch (...) {
    puts("  catch (...) sees a Lua error");
    throw;
  }
  return 0;
}

// Its destructor calls the second argument.
static int guarded(lua_State *L) {
  struct Caller {
    lua_State *L;
    int reference;
    ~Caller() {
      int top = lua_gettop(L);
      lua_rawgeti(L, LUA_REGISTRYINDEX, reference);
      lua_pcall(L, 0, 0, 0);
      lua_settop(L, top);
    }
  } caller{L, luaL_ref(L, LUA_REGISTRYINDEX)};
  lua_call(L, 0, 0);
  return 0;
}

static int yields(lua_State *L) {
  Guard guard{"yields"};
  return lua_yield(L, 1);
}

static int wrapper(lua_State *L, lua_CFunction function) {
  try {
    return function(L);
  } catch (std::exception &caught) {
    lua_pushfstring(L, "wrapped: %s", caught.what());
  }
  return lua_error(L);
}

static void cases(lua_State *L) {
  static const char *const codes[] = {
    "return pcall(fail)",
    "return pcall(throws)",
    "return pcall(through, function() error('from Lua', 0) end)",
    "return pcall(through, through, throws)",
    "return pcall(catches, fail)",
    "return pcall(catches, function() throws() end)",
    "return pcall(catches, function() pcall(throws) error('after', 0) end)",
    "return xpcall(through, function(message) return 'handled ' .. message end, fail)",
    "return coroutine.resume(coroutine.create(function() throws() end))",
    "return coroutine.resume(coroutine.create(function() through(coroutine.yield) end))",
    "return coroutine.wrap(yields)(1, 2)",
    "return xpcall(error, throws)",
    "return pcall(guarded, function() error({}) end, function() for i = 1, 9 do pcall(fail) end collectgarbage() end)",
    "local sum = 0 return pcall(function() for i = 1, 3000 do sum = sum + i if i == 2900 then throws() end end end)",
  };
  for (const char *code : codes) {
    run(L, code);
    show(L, code);
    lua_settop(L, 0);
  }
}

int main() {
  lua_State *L = open_state();
  REGISTER(fail);
  REGISTER(throws);
  REGISTER(through);
  REGISTER(catches);
  REGISTER(yields);
  REGISTER(guarded);
  cases(L);
  for (const char *code : {"throws()", "error 'unprotected'"}) {
    try {
      load(L, code);
      lua_call(L, 0, 0);
    } catch (std::exception &caught) {
      printf("the host catches %s\n", caught.what());
    } catch (...) {
      puts("the host catches an error");
    }
    lua_settop(L, 0);
  }
  lua_pushlightuserdata(L, (void *)wrapper);
  INTEGER(luaJIT_setmode(L, -1, LUAJIT_MODE_WRAPCFUNC | LUAJIT_MODE_ON));
  lua_settop(L, 0);
  cases(L);
  INTEGER(luaJIT_setmode(L, 0, LUAJIT_MODE_WRAPCFUNC | LUAJIT_MODE_OFF));
  STEP(run(L, "return pcall(throws)"));
  lua_close(L);
  return 0;
}

/* skip on musl: Debian has no C++ library for it */
