/* Yields from C, as a server makes them, and what a failed coroutine keeps. */

#include "test.h"

static int waits(lua_State *L) {
  lua_pushliteral(L, "left behind");
  lua_pushliteral(L, "yielded");
  int status = lua_yield(L, 1);
  printf("lua_yield returned %d\n", status);
  return status;
}

static int calls(lua_State *L) {
  lua_call(L, 0, 0);
  return 0;
}

static void drive(lua_State *main, const char *code) {
  lua_State *L = lua_newthread(main);
  load(L, code);
  int status = lua_resume(L, 0);
  while (status == LUA_YIELD) {
    show(L, "yields");
    lua_settop(L, 0);
    lua_pushliteral(L, "back");
    status = lua_resume(L, 1);
  }
  printf("%s: %d %d %s\n", code, status, lua_status(L), lua_tostring(L, -1));
  luaL_traceback(main, L, NULL, 0);
  puts(lua_tostring(main, -1));
  lua_settop(main, 0);
}

static void preempt(lua_State *L, lua_Debug *record) {
  (void)record;
  lua_yield(L, 0);
}

/* One hook serves all threads, and each of them gets a whole turn. */
static void schedule(lua_State *L) {
  run(L, "jit.off()");
  lua_State *threads[] = {lua_newthread(L), lua_newthread(L)};
  for (int index = 0; index < 2; index++) load(threads[index], "for i = 1, 1e9 do turns = i end");
  lua_sethook(L, preempt, LUA_MASKCOUNT, 10000);
  for (int round = 0; round < 5; round++) {
    run(L, "turns = 0");
    INTEGER(lua_resume(threads[round % 2], 0));
    STEP(run(L, "return math.floor(turns / 5000 + 0.5)"));
    lua_pop(L, 1);
  }
}

int main(void) {
  lua_State *L = open_state();
  REGISTER(waits);
  REGISTER(calls);
  drive(L, "return waits('argument') .. '!'");
  drive(L, "return select(2, pcall(waits))");
  drive(L, "return setmetatable({}, { __index = waits }).key");
  drive(L, "for value in waits do return value end");
  drive(L, "waits() error('failed')");
  drive(L, "calls(function() waits() end)");
  QUERY(lua_isyieldable(L));
  schedule(L);
  lua_close(L);
  return 0;
}
