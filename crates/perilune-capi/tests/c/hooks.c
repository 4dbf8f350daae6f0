/* Hooks: their events, yields from them, and setting one from a signal handler. */
#include <signal.h>
#include <sys/time.h>
#ifdef _WIN32
#include <windows.h>
#endif

#include "test.h"

static void trace(lua_State *L, lua_Debug *info) {
  printf("event %d, line %d", info->event, info->currentline);
  lua_getinfo(L, "nSr", info);
  printf(", %s %s, passing %d:", info->what, or_null(info->name), info->ntransfer);
  for (int n = 0; n < info->ntransfer; n++) {
    lua_getlocal(L, info, info->ftransfer + n);
    printf(" %s", lua_tostring(L, -1));
    lua_pop(L, 1);
  }
  printf("\n");
  /* Lua code that a hook runs has no hooks. */
  run(L, "local _ = tostring(1)");
}

static int counted;
static void count(lua_State *L, lua_Debug *info) { counted++; }
static void pause_thread(lua_State *L, lua_Debug *info) { lua_yield(L, 0); }

static void stop(lua_State *L, lua_Debug *info) {
  lua_sethook(L, NULL, 0, 0);
  luaL_error(L, "stopped");
}

static lua_State *running;
static void on_alarm(int number) { lua_sethook(running, stop, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1); }

#ifdef _WIN32
/* There a signal's handler runs on a thread of its own. */
static DWORD WINAPI wait_and_ring(void *unused) { return Sleep(30), on_alarm(0), 0; }
#endif

static int start_timer(lua_State *L) {
  running = L;
#ifdef _WIN32
  CloseHandle(CreateThread(NULL, 0, wait_and_ring, NULL, 0, NULL));
#else
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 30000}, NULL);
#endif
  return 0;
}

static void slices(lua_State *L, int mask, int period) {
  lua_State *thread = lua_newthread(L);
  load(thread, "local sum = 0\nfor n = 1, 5 do\n  sum = sum + select('#', math.max(n, 2), n)\nend\nreturn sum");
  lua_sethook(thread, pause_thread, mask, period);
  int status, results;
  lua_Debug info;
  while ((status = lua_resume(thread, L, 0, &results)) == LUA_YIELD) {
    lua_getstack(thread, 0, &info), lua_getinfo(thread, "l", &info), lua_gc(L, LUA_GCCOLLECT);
    printf("%d:%d ", info.currentline, results);
  }
  printf("\n%d <- ", status), show(thread, "sliced");
  lua_settop(L, 0);
}

int main(void) {
  lua_State *L = open_state();
  load(L, "local function add(a, b)\n  return a + b\nend\nlocal function tail(n) return add(n, 1) end\n"
          "for n = 1, 2 do\n  math.abs(tail(n))\nend");
  lua_sethook(L, trace, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 0);
  INTEGER(lua_gethook(L) == trace), INTEGER(lua_gethookmask(L)), INTEGER(lua_gethook(lua_newthread(L)) == trace);
  lua_pop(L, 1), lua_call(L, 0, 0);

  lua_sethook(L, count, LUA_MASKCOUNT, 10);
  STEP(run(L, "for n = 1, 1000 do local _ = n end return debug.gethook()"));
  INTEGER(counted), INTEGER(lua_gethookcount(L));
  lua_sethook(L, count, 0, 0), lua_settop(L, 0);
  INTEGER(lua_gethook(L) == NULL), INTEGER(lua_gethookmask(L));

  /* A debugger puts back the hook that it found. */
  run(L, "debug.sethook(function(_, line) print('script hook', line) end, 'l')");
  lua_Hook found = lua_gethook(L);
  int mask = lua_gethookmask(L);
  lua_sethook(L, NULL, 0, 0), run(L, "print 'unhooked'");
  lua_sethook(L, found, mask, 0), run(L, "local hook = debug.gethook()\ndebug.sethook() print(type(hook))");

  slices(L, LUA_MASKLINE, 0), slices(L, LUA_MASKCOUNT, 4), slices(L, LUA_MASKLINE | LUA_MASKCOUNT, 3);
  lua_sethook(L, pause_thread, LUA_MASKLINE, 0);
  QUERY((load(L, "return 1"), lua_pcall(L, 0, 0, 0)));
  lua_sethook(L, NULL, 0, 0);

  REGISTER(start_timer);
  run(L, "print((pcall(function() start_timer() local n = 0 while true do n = n + 1 end end)))\n"
         "print((pcall(function() start_timer() local function spin() return spin() end spin() end)))");
  lua_close(L);
  return 0;
}
