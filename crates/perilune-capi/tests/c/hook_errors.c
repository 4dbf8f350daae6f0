/* A hook that has caught an error is still the caller of what it calls next. */

#include "test.h"

static void hook(lua_State *L, lua_Debug *record) {
  (void)record;
  lua_getglobal(L, "error");
  INTEGER(lua_pcall(L, 0, 0, 0));
  lua_getglobal(L, "report");
  lua_call(L, 0, 0);
}

int main(void) {
  lua_State *L = open_state();
  run(L, "function report() print(debug.getinfo(1, 'n').namewhat) end");
  lua_sethook(L, hook, LUA_MASKLINE, 0);
  run(L, "local _ = 1");
  lua_close(L);
  return 0;
}
