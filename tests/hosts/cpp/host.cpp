// A host of Lua 5.4 compiled as C++, in which errors run destructors.

#include <cstdio>
#include <lua.hpp>

struct Guard {
  ~Guard() { puts("destroyed"); }
};

static int through(lua_State *L) {
  Guard guard;
  lua_call(L, lua_gettop(L) - 1, 0);
  return 0;
}

static int yields(lua_State *L) {
  Guard guard;
  return lua_yield(L, 1);
}

int main() {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  lua_register(L, "through", through);
  lua_register(L, "yields", yields);
  return luaL_dostring(L, "print(pcall(through, through, error, 'boom')) print(coroutine.wrap(yields)(1))");
}
