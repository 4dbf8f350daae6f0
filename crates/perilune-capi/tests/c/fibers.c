/* Calls on several Lua threads wait inside a C function, each on a C stack of its own, and go on in any order.
   valgrind: no, stress: no */
#include <pthread.h>
#include <sched.h>

#include "test.h"
#include "fibers.h"

enum { STACK_SIZE = 64 * 1024, MANY = 300 };

static lua_State *L;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int nap(lua_State *L) {
  if (running_fiber) {
    pause_fiber();
  } else {
    pthread_mutex_unlock(&lock);
    sched_yield();
    pthread_mutex_lock(&lock);
  }
  return lua_gettop(L);
}

static int nap_and_fail(lua_State *L) {
  nap(L);
  return luaL_error(L, "failed %s", lua_tostring(L, 1));
}

static int nap_and_yield(lua_State *L) { return lua_yield(L, nap(L)); }

static int finish(lua_State *L, int status, lua_KContext context) { return nap(L); }

static int nap_and_call(lua_State *L) {
  nap(L);
  luaL_checkstack(L, 100, NULL);
  nap(L);
  for (int count = 0; count < 100; count++) lua_pushnil(L);
  lua_pop(L, 100);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, finish);
  return nap(L);
}

static const char *nap_and_read(lua_State *L, void *rest, size_t *size) {
  nap(L);
  *size = **(const char **)rest != 0;
  return (*(const char **)rest)++;
}

static int nap_and_load(lua_State *L) {
  const char *text = lua_tostring(L, 1);
  lua_load(L, nap_and_read, &text, "=text", NULL);
  return 1;
}

static const char *WORK =
    "local function depth(n, name) if n == 0 then return nap(#name) end return depth(n - 1, name) + 1 end\n"
    "scale = 1\n"
    "local jobs = {\n"
    "  function(name) return nap(name) end,\n"
    "  function(name) return select(2, pcall(nap_and_fail, name)) end,\n"
    "  function(name) return depth(50, name) end,\n"
    "  function(name) return coroutine.wrap(function() for _ = 1, 3 do nap() end nap_and_yield(name) end)() end,\n"
    "  function(name) return coroutine.wrap(nap_and_call)(function() return nap_and_yield(name) end) end,\n"
    "  function(name) return (name:gsub('.', function(letter) return nap_and_call(string.lower, letter) end)) end,\n"
    "  function(name) return nap_and_load('return 1 + ' .. #name)() end,\n"
    "  function(name) return setmetatable({}, { __index = function(_, key) return nap(key) end })[name] end,\n"
    "  function(name) return select(2, xpcall(nap_and_fail, function(e) return nap(e) .. '!' end, name)) end,\n"
    "  function() local s = 0 for i = 1, 40 do s = s + nap(i) * (scale // scale) end scale = scale + 1 return s end,\n"
    "  function(name) local t = { name, 'm', 'a' } table.sort(t, function(a, b) return nap(a < b) end) return t[1] end,\n"
    "  function(name) local kept = { name } nap() collectgarbage 'step' nap() return kept[1] end,\n"
    "}\n"
    "function work(name, rounds)\n"
    "  local results = {}\n"
    "  for round = 1, rounds do\n"
    "    for index, job in ipairs(jobs) do\n"
    "      local result = job(name)\n"
    "      assert(round == 1 or results[index] == result)\n"
    "      results[index] = result\n"
    "    end\n"
    "  end\n"
    "  if name == 'B' then nap_and_fail(name) end\n"
    "  return table.concat(results, ' ')\n"
    "end";

typedef struct {
  char name[2], result[200];
  int rounds, status;
} Task;

/* The thread is let go as soon as its call ends. */
static void work(void *argument) {
  Task *task = argument;
  lua_State *thread = lua_newthread(L);
  int reference = luaL_ref(L, LUA_REGISTRYINDEX), count;
  lua_getglobal(thread, "work");
  lua_pushstring(thread, task->name);
  lua_pushinteger(thread, task->rounds);
  task->status = task->name[0] % 2 ? lua_pcall(thread, 2, 1, 0) : lua_resume(thread, NULL, 2, &count);
  snprintf(task->result, sizeof task->result, "%s", lua_tostring(thread, -1));
  luaL_unref(L, LUA_REGISTRYINDEX, reference);
  lua_gc(L, LUA_GCCOLLECT);
}

static void *work_under_lock(void *task) {
  pthread_mutex_lock(&lock);
  work(task);
  pthread_mutex_unlock(&lock);
  return NULL;
}

static Task tasks[MANY];

static void prepare(int count, int rounds) {
  for (int index = 0; index < count; index++) tasks[index] = (Task){{'A' + index % 4}, .rounds = rounds + index % 3};
}

static void report(const char *label, int count) {
  for (int index = 0; index < count; index++) {
    Task *task = &tasks[index];
    if (index < 4 || strcmp(task->result, tasks[index % 4].result) != 0)
      printf("%s %s: %d, %s\n", label, task->name, task->status, task->result);
  }
}

static void on_fibers(const char *label, int count, int rounds) {
  static Fiber fibers[MANY];
  char *stacks = malloc((size_t)count * STACK_SIZE);
  unsigned seed = 1;
  prepare(count, rounds);
  for (int index = 0; index < count; index++)
    start_fiber(&fibers[index], stacks + index * STACK_SIZE, STACK_SIZE, work, &tasks[index]);
  for (int left = count; left > 0;) {
    Fiber *fiber = &fibers[(seed = seed * 1103515245 + 12345) / 65536 % count];
    if (fiber->has_ended) continue;
    resume_fiber(fiber);
    left -= fiber->has_ended;
  }
  free(stacks);
  report(label, count);
}

static int schedule(lua_State *L) {
  on_fibers("scheduled from Lua", 4, 3);
  return luaL_error(L, "the scheduler is done");
}

static void on_system_threads(void) {
  pthread_t threads[4];
  prepare(4, 5);
  for (int index = 0; index < 4; index++) pthread_create(&threads[index], NULL, work_under_lock, &tasks[index]);
  for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
  report("thread", 4);
}

static void wait_for_ever(void *thread) { run(thread, "coroutine.wrap(function() nap() end)()"); }

static long mapped_megabytes(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file || fscanf(file, "%ld", &pages) != 1) exit(1);
  fclose(file);
  return pages / 256;
}

/* The fibers are destroyed in the middle of their calls. Half of their threads are reset, and half just dropped. */
static void abandon_fibers(void) {
  void *stack = malloc(STACK_SIZE);
  long before = mapped_megabytes();
  for (int index = 0; index < MANY; index++) {
    Fiber fiber;
    lua_State *thread = lua_newthread(L);
    start_fiber(&fiber, stack, STACK_SIZE, wait_for_ever, thread);
    resume_fiber(&fiber);
    if (index % 2 && lua_closethread(thread, L) == LUA_OK) run(thread, "assert(pcall(type, 1))");
    lua_pop(L, 1);
    if (index % 10 == 0) lua_gc(L, LUA_GCCOLLECT);
  }
  INTEGER(mapped_megabytes() - before < 200);
  free(stack);
}

/* The perilune program loads this file too, since its state runs on the stack that it was called from. */
int luaopen_fibers(lua_State *state) {
  L = state;
  REGISTER(nap), REGISTER(nap_and_fail), REGISTER(nap_and_yield), REGISTER(nap_and_call), REGISTER(nap_and_load);
  REGISTER(schedule);
  run(L, WORK);
  on_fibers("fiber", 4, 20);
  on_fibers("one of many", MANY, 1);
  run(L, "print(pcall(schedule))");
  on_system_threads();
  abandon_fibers();
  run(L, "local function nest(n) return select(2, pcall(nest, n + 1)) or n end print(nest(1))");
  return 0;
}

int main(void) {
  luaopen_fibers(open_state());
  lua_close(L);
  return 0;
}
