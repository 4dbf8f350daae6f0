/* What Lua 5.4.8 can do on a C stack of 64 KB. valgrind: no, stress: no */
#include <pthread.h>
#include <unistd.h>

#include "test.h"
#include "fibers.h"

enum { STACK_SIZE = 64 * 1024 };

#ifdef _WIN32
#define NULL_DEVICE "NUL"
#define LEAST_STACK 0
#else
#define NULL_DEVICE "/dev/null"
#define LEAST_STACK sysconf(_SC_THREAD_STACK_MIN)
#endif

static const char *PROGRAMS[] = {
    "local function d(n) if n == 0 then return 0 end return 1 + d(n - 1) end\n"
    "local sum = 0 for _ = 1, 50 do sum = sum + d(5000) end print(sum, d(150000))",
    "local function forever() return 1 + forever() end print(pcall(forever))",
    "print(load('return ' .. ('('):rep(150) .. 1 .. (')'):rep(150))())",
    "print(#string.dump(load(('return function() '):rep(30) .. ('end '):rep(30))))",
    "print(#('a'):rep(190):match(('a?'):rep(190)), ('%99.99f'):format(1e308):len())",
    "local function nest(n) return n == 0 and 0 or select(2, pcall(nest, n - 1)) + 1 end print(nest(50))",
    "local function nest(n) return n == 0 and 0 or coroutine.wrap(nest)(n - 1) + 1 end print(nest(40))",
    "local function nest(n) return n == 0 and 0 or call(nest, n - 1) + 1 end print(nest(100))",
    "local function nest(n) return n == 0 and 'x' or (('y'):gsub('y', function() return nest(n - 1) end)) end\n"
    "print(nest(15))",
    "local t = setmetatable({}, { __index = function(t, n) return n == 0 and 0 or t[n - 1] + 1 end }) print(t[150])",
    "local f = load('local x = ... ' .. ('if x > 1 then x = x + 1 '):rep(90) .. ('end '):rep(90) .. 'return x')\n"
    "local sum = 0 for i = 1, 5000 do sum = sum + f(i % 3) end print(sum)",
    "local name = os.tmpname() io.open(name, 'w'):write('return 7'):close() print(dofile(name)) os.remove(name)",
    "for _ = 1, 1e4 do setmetatable({}, { __gc = function() end }) end collectgarbage() print(#debug.traceback() > 0)",
};

static int call(lua_State *L) {
  lua_call(L, 1, 1);
  return 1;
}

static void run_programs(void *label) {
  lua_State *L = open_state();
  REGISTER(call);
  puts(label);
  for (size_t index = 0; index < sizeof PROGRAMS / sizeof *PROGRAMS; index++) run(L, PROGRAMS[index]);
  INTEGER(luaL_loadfile(L, NULL_DEVICE));
  lua_close(L);
}

static void *thread_body(void *label) {
  run_programs(label);
  return NULL;
}

int main(void) {
  Fiber fiber;
  start_fiber(&fiber, guarded_stack(STACK_SIZE), STACK_SIZE, run_programs, "a fiber");
  resume_fiber(&fiber);

  /* Nothing tells this stack from its thread's. Its lower half shows whether the upper one overflowed. */
  char local[2 * STACK_SIZE];
  memset(local, 1, sizeof local);
  start_fiber(&fiber, local + STACK_SIZE, STACK_SIZE, run_programs, "a fiber inside its thread's stack");
  resume_fiber(&fiber);
  INTEGER(memcmp(local, local + 1, STACK_SIZE - 1));

  pthread_t thread;
  pthread_attr_t attributes;
  long least = LEAST_STACK;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, least > STACK_SIZE ? least : STACK_SIZE);
  pthread_create(&thread, &attributes, thread_body, "a thread");
  return pthread_join(thread, NULL);
}
