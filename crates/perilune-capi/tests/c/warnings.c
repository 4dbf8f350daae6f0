/* A warning function raises an error. */
#include "test.h"

static void refuse(void *L, const char *piece, int is_continued) { luaL_error(L, "fatal: %s", piece); }

static int warn_from_c(lua_State *L) {
  lua_warning(L, "from C", 0);
  return 0;
}

static int collect_from_c(lua_State *L) { return lua_gc(L, LUA_GCCOLLECT); }

int main(void) {
  lua_State *L = open_state();
  lua_setwarnf(L, refuse, L);
  run(L, "print(pcall(warn, 'first', 'second')) print(xpcall(warn, string.upper, 'handled'))");
  ATTEMPT(warn_from_c);
  run(L, "collectgarbage 'stop' setmetatable({}, { __gc = function() error 'late' end })");
  ATTEMPT(collect_from_c);
  lua_close(L);
  return 0;
}
