/* Resuming, yielding and continuations. */
#include "test.h"

static int finish(lua_State *L, int status, lua_KContext context) {
  printf("status %d, context %d, ", status, (int)context);
  show(L, "continuing");
  return lua_gettop(L);
}

static int count_down(lua_State *L, int status, lua_KContext left) {
  lua_settop(L, 0), lua_pushinteger(L, left);
  return left == 0 ? 1 : lua_yieldk(L, 1, left - 1, count_down);
}

static int counter(lua_State *L) { return count_down(L, LUA_OK, 3); }
static int yield(lua_State *L) { return lua_yield(L, lua_gettop(L)); }
static int yield_last(lua_State *L) { return lua_yieldk(L, 1, -5, finish); }
static int call(lua_State *L) { return lua_call(L, lua_gettop(L) - 1, LUA_MULTRET), lua_gettop(L); }
static int callk(lua_State *L) { return lua_callk(L, lua_gettop(L) - 1, 2, 1, finish), finish(L, LUA_OK, 0); }
static int pcallk(lua_State *L) { return finish(L, lua_pcallk(L, lua_gettop(L) - 2, LUA_MULTRET, 1, 2, finish), 0); }
static int pcall_plainly(lua_State *L) { return finish(L, lua_pcall(L, 0, 0, 0), 0); }
static int yieldable(lua_State *L) { return lua_pushboolean(L, lua_isyieldable(L)), 1; }

static int resume_self(lua_State *L) {
  int results;
  return lua_pushinteger(L, lua_resume(L, L, 0, &results)), 2;
}

/* Calls a function on the main thread, as libraries do with their callbacks. */
static int on_main(lua_State *L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State *main = lua_tothread(L, -1);
  lua_pushvalue(L, 1), lua_xmove(L, main, 1);
  lua_pushinteger(L, lua_pcall(main, 0, 1, 0));
  lua_xmove(main, L, 1);
  return 2;
}

/* An error on a thread that is not running goes to the one that is. */
static int fail_aside(lua_State *L) {
  lua_State *other = lua_newthread(L);
  load(other, "error 'aside'"), lua_call(other, 0, 0);
  return 0;
}

static void drive(lua_State *L, const char *code) {
  lua_State *thread = lua_newthread(L);
  printf("-- %s\n", code);
  load(thread, code);
  int status, results, arguments = 0;
  for (int turn = 1; (status = lua_resume(thread, L, arguments, &results)) == LUA_YIELD; turn++) {
    printf("%d of ", results), show(thread, "yielded");
    lua_pop(thread, results), lua_gc(L, LUA_GCCOLLECT);
    lua_pushfstring(thread, "turn %d", turn), arguments = 1;
  }
  printf("status %d and %d, ", status, lua_status(thread));
  if (status == LUA_OK) {
    printf("%d of ", results), show(thread, "returned");
  } else {
    luaL_traceback(L, thread, lua_tostring(thread, -1), 0);
    puts(lua_tostring(L, -1));
    printf("%d <- ", lua_closethread(thread, L)), show(thread, "closed");
  }
  lua_settop(thread, 0);
  printf("%d <- ", lua_resume(thread, L, 0, &results)), show(thread, "resumed again");
  lua_settop(L, 0);
}

static void threads(lua_State *L) {
  *(const char **)lua_getextraspace(L) = "main";
  lua_State *thread = lua_newthread(L);
  TEXT(*(const char **)lua_getextraspace(thread));
  *(const char **)lua_getextraspace(thread) = "own";
  TEXT(*(const char **)lua_getextraspace(lua_newthread(thread))), TEXT(*(const char **)lua_getextraspace(L));
  INTEGER(lua_tothread(L, 1) == thread), INTEGER(lua_pushthread(L)), INTEGER(lua_pushthread(thread));
  INTEGER(lua_isyieldable(L)), INTEGER(lua_isyieldable(thread));

  /* What is pushed on an old thread that is not running must survive minor collections. */
  lua_gc(L, LUA_GCGEN, 0, 0), lua_gc(L, LUA_GCCOLLECT), lua_settop(thread, 0);
  for (int n = 0; n < 4; n++) {
    lua_pushfstring(thread, "young %d", n), lua_gc(L, LUA_GCSTEP, 0);
    lua_pushfstring(L, "copied %d", n), lua_setglobal(L, "copied"), lua_getglobal(thread, "copied");
    run(L, "copied = nil collectgarbage 'step' for n = 1, 100 do local _ = 'other ' .. n end");
  }
  show(thread, "kept");
  STEP(lua_settop(L, 1), lua_xmove(thread, L, 3), lua_xmove(L, L, 2));

  int results;
  lua_settop(thread, 0), load(thread, "local _ <close> = setmetatable({}, {__close = function() print 'closed' end}) yield()");
  INTEGER(lua_resume(thread, NULL, 0, &results)), INTEGER(lua_status(thread));
  INTEGER(lua_resetthread(thread)), INTEGER(lua_status(thread)), INTEGER(lua_gettop(thread));
  lua_pushcfunction(thread, yield), lua_pushinteger(thread, 1);
  INTEGER(lua_resume(thread, NULL, 1, &results)), INTEGER(lua_resume(thread, NULL, 1, &results)), INTEGER(results);
  lua_settop(L, 0);
}

int main(void) {
  lua_State *L = open_state();
  REGISTER(counter), REGISTER(yield), REGISTER(yield_last), REGISTER(call), REGISTER(callk), REGISTER(pcallk);
  REGISTER(pcall_plainly), REGISTER(yieldable), REGISTER(resume_self), REGISTER(on_main);
  run(L, "function handler(message) return 'handled ' .. message end");
  drive(L, "return yield(1, 2), yield()");
  drive(L, "return counter()");
  drive(L, "return yield_last('kept', 'given')");
  drive(L, "return callk(yield, 1)");
  drive(L, "return callk(type, 1)");
  drive(L, "return callk(callk, function() return yield(1), yield(2), 3 end)");
  drive(L, "return callk(function() yield() error 'after' end)");
  drive(L, "return call(yield)");
  drive(L, "return pcall_plainly(yield)");
  drive(L, "return pcallk(handler, type, 1)");
  drive(L, "return pcallk(handler, yield, 1)");
  drive(L, "return pcallk(handler, error, 'at once')");
  drive(L, "return pcallk(handler, pcallk, handler, function() yield() error 'later' end)");
  drive(L, "return pcallk(handler, function() local _ <close> = setmetatable({}, {__close = yield}) error 'x' end)");
  drive(L, "return yieldable(), call(yieldable), callk(yieldable)");
  drive(L, "return setmetatable({}, {__index = yield_last}).key, pcall(counter)");
  drive(L, "return resume_self()");
  drive(L, "local status, value = on_main(yieldable) return status, value, on_main(function() error 'there' end)");
  drive(L, "local sum = 0 for n in coroutine.wrap(function() for n = 1, 999 do yield(n) end end) do sum = sum + n end return sum");
  run(L, "print(pcall(yield)) pcallk(handler, error, 'main') print(pcall(callk, yield))");
  threads(L);
  ATTEMPT(fail_aside);
  lua_close(L);
  return 0;
}
