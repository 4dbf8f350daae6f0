/* A host's state compiles hot code, which goes on running compiled as it calls C. */
#include "test.h"

static int add(lua_State *L) { return lua_pushinteger(L, luaL_checkinteger(L, 1) + luaL_checkinteger(L, 2)), 1; }

int main(void) {
  lua_State *L = open_state();
  REGISTER(add);
  run(L, "local statistics = require 'jit.stats'\n"
         "local function sum(count) local total = 0 for n = 1, count do total = add(total, n) end return total end\n"
         "for _ = 1, 2000 do sum(20) end\n"
         "local compilations, exits = statistics()\n"
         "print(sum(10000), compilations > 0 == (os.getenv 'PERILUNE_JIT' ~= 'off'))\n"
         "print(select(2, statistics()) - exits < 3)");
  lua_close(L);
  return 0;
}
