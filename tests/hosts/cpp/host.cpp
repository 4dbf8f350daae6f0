// A host of Lua 5.4 compiled as C++, in which errors run destructors.

#include <cstdio>
#include <lua.hpp>

struct Guard {
  ~Guard() { puts("destroyed"); }
};

static int finish(lua_State *, int, lua_KContext) { return 0; }

static int through(lua_State *L) {
  Guard guard;
  lua_callk(L, lua_gettop(L) - 1, 0, 0, finish);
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
  return luaL_dostring(L, R"(
    print(pcall(through, through, error, "boom"))
    print(coroutine.wrap(yields)(1))
    print(coroutine.wrap(pcall)(through, function()
      local closed <close> = setmetatable({}, { __close = function() coroutine.yield "from __close" end })
      error "boom"
    end))
  )");
}
