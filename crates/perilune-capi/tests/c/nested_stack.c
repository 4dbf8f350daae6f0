/* A C function calls back into Lua from another C stack, and waits for that call.
   valgrind: no, stress: no */
#include <pthread.h>

#include "test.h"
#include "fibers.h"

static void call_argument(void *L) {
  lua_pushvalue(L, 1);
  lua_pushinteger(L, lua_pcall(L, 0, 1, 0));
}

static void *thread_body(void *L) {
  call_argument(L);
  return NULL;
}

static int on_thread(lua_State *L) {
  pthread_t thread;
  pthread_create(&thread, NULL, thread_body, L);
  pthread_join(thread, NULL);
  return 2;
}

static int on_fiber(lua_State *L) {
  Fiber fiber;
  void *stack = malloc(64 * 1024);
  start_fiber(&fiber, stack, 64 * 1024, call_argument, L);
  resume_fiber(&fiber);
  free(stack);
  return 2;
}

/* Each level has a Lua thread of its own. */
static int on_new_thread(lua_State *L) {
  lua_State *thread = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, thread, 1);
  call_argument(thread);
  lua_xmove(thread, L, 2);
  return 2;
}

/* The perilune program loads this file too. */
int luaopen_nested_stack(lua_State *L) {
  REGISTER(on_thread), REGISTER(on_fiber), REGISTER(on_new_thread);
  run(L, "local function depth(n) if n == 0 then return 0 end return 1 + depth(n - 1) end\n"
         "for _, elsewhere in ipairs { on_thread, on_fiber, on_new_thread } do\n"
         "  print(elsewhere(function() return 'ok' end))\n"
         "  print(elsewhere(function() error 'wrong' end))\n"
         "  print(elsewhere(function() return on_fiber(function() return on_thread(function() return 1 end) end) end))\n"
         "  local sum = 0\n"
         "  for _ = 1, 20 do sum = sum + elsewhere(function() return depth(2000) end) + depth(2000) end\n"
         "  print(sum)\n"
         "end");
  return 0;
}

int main(void) {
  lua_State *L = open_state();
  luaopen_nested_stack(L);
  lua_close(L);
  return 0;
}
