/* A state with compiled code moves between threads, survives a fork, and is used by what the FFI calls.
   stress: no
   valgrind: no */

#include <pthread.h>
#ifndef _WIN32
#include <sys/wait.h>
#endif
#include <unistd.h>

#include "test.h"

static lua_State *L;

static void *work(void *label) {
  STEP(run(L, "return work(), resume()"));
  lua_settop(L, 0);
  return label;
}

static int reenter(int number) {
  if (number % 1000 != 999) return number;
  run(L, "collectgarbage() return work() % 7");
  number = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return number;
}

int main(void) {
  L = open_state();
  run(L, "local function depth(n) return n == 0 and 0 or 1 + depth(n - 1) end "
         "function work() local sum = 0 for i = 1, 3000 do sum = sum + #{ i, depth(i % 50) } + i end return sum end "
         "resume = coroutine.wrap(function() for i = 1, 100 do coroutine.yield(i + work()) end end)");
  for (int round = 0; round < 3; round++) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    work(NULL);
  }
  fflush(stdout);
#ifndef _WIN32
  if (fork() == 0) {
    work(NULL);
    STEP(run(L, "local text = '' for i = 1, 5000 do text = text:sub(-9) .. i end return text"));
    fflush(stdout);
    _exit(0);
  }
  int status;
  wait(&status);
  INTEGER(status);
#endif
  work(NULL);

  /* LuaJIT allows this only from its interpreter. */
  load(L, "if not jit.version:find 'Perilune' then jit.off() end "
          "local reenter, sum = require('ffi').cast('int (*)(int)', ...), 0 "
          "for i = 1, 5000 do local box = { i } sum = sum + reenter(i) + box[1] end return sum");
  lua_pushlightuserdata(L, reenter);
  STEP(lua_call(L, 1, 1));
  lua_close(L);
  return 0;
}
