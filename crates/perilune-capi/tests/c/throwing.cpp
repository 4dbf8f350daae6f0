// A panic function throws, as sol2's does, and so does a C function. needs: g++
#include <stdexcept>
#include <string>

#include "lua.hpp"

extern "C" {
#include "test.h"
}

static int at_panic(lua_State *L) {
  std::string message = lua_tostring(L, -1);
  lua_settop(L, 0);
  throw std::runtime_error(message);
}

static int thrower(lua_State *) { throw std::runtime_error("from a C function"); }

static void (*const ATTEMPTS[])(lua_State *) = {
    [](lua_State *L) { load(L, "error('boom', 0)"), lua_call(L, 0, 0); },
    [](lua_State *L) { luaL_error(L, "formatted %d", 7); },
    [](lua_State *L) { lua_pushnil(L), lua_getfield(L, -1, "field"); },
    [](lua_State *L) { lua_pushnil(L), luaL_checkinteger(L, 1); },
    [](lua_State *L) { lua_pushfstring(L, "%y"); },
    [](lua_State *L) { lua_pushcfunction(L, thrower), lua_call(L, 0, 0); },
    [](lua_State *L) { load(L, "for i = 1, 1e5 do if i == 9e4 then thrower() end end"), lua_call(L, 0, 0); },
};

int main() {
  for (auto attempt : ATTEMPTS) {
    lua_State *L = open_state();
    lua_atpanic(L, at_panic);
    REGISTER(thrower);
    for (int round = 0; round < 2; round++) {
      try {
        attempt(L);
      } catch (std::exception &exception) {
        printf("caught: %s\n", exception.what());
      }
      run(L, "print(pcall(error, 'still usable'))");
    }
    lua_close(L);
  }
  return 0;
}

/* skip on musl: Debian has no C++ library for it */
