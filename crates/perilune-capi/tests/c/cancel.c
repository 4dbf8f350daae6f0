/* A system thread is cancelled, or exits, while it runs Lua. Its own frames are unwound, and the state lives on.
   valgrind: no */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "test.h"

static lua_State *L;
static sem_t has_begun;

static int begin(lua_State *L) { return sem_post(&has_begun); }
static int nap(lua_State *L) { return sem_post(&has_begun), pause(); }
static int quit(lua_State *L) { pthread_exit((sem_post(&has_begun), NULL)); }

/* The next call at which the thread can be cancelled is its last. */
static int doom(lua_State *L) { return sem_post(&has_begun), pthread_cancel(pthread_self()); }

static void say(const char **text) { printf("unwound %s\n", *text); }

static int call(lua_State *L) {
  const char *frame __attribute__((cleanup(say))) = "a C function";
  lua_call(L, 0, 0);
  return 0;
}

static void *work(void *code) {
  const char *frame __attribute__((cleanup(say))) = "the host";
  lua_State *thread = lua_tothread(L, -1);
  lua_getglobal(thread, "when_hot");
  load(thread, code);
  lua_pcall(thread, 1, 0, 0);
  puts("returned");
  return NULL;
}

int main(void) {
  static char *programs[] = {
      "nap()",
      "quit()",
      "begin() io.read()",
      "begin() io.read 'n'",
      "begin() io.read 'a'",
      "begin() dofile()",
      "call(function() coroutine.wrap(nap)() end)",
      "call(function() pcall(string.gsub, 'x', 'x', function() begin() io.read() end) end)",
      "local file = io.tmpfile() file:write 'x' doom() file:flush()",
      "doom() io.open '/dev/null'",
      "doom() dofile '/dev/null'",
      "doom() require 'absent'",
      "doom() os.execute 'true'",
  };
  int input[2];
  if (pipe(input) != 0 || dup2(input[0], STDIN_FILENO) < 0) return 1;
  sem_init(&has_begun, 0, 0);
  L = open_state();
  REGISTER(begin), REGISTER(nap), REGISTER(quit), REGISTER(doom), REGISTER(call);
  run(L, "local function turn(i, last) if i == 3000 then last() end return i end\n"
         "function when_hot(last) for i = 1, 3000 do turn(i, last) end end");
  for (size_t index = 0; index < sizeof programs / sizeof *programs; index++) {
    pthread_t thread;
    puts(programs[index]);
    lua_newthread(L);
    pthread_create(&thread, NULL, work, programs[index]);
    sem_wait(&has_begun);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    run(L, "print(pcall(error, 'still usable'))");
    lua_pop(L, 1);
  }
  lua_close(L);
  return 0;
}

/* skip on windows: it has no cancellation of threads */
/* skip on musl, macos: a cancellation unwinds no frame there */
