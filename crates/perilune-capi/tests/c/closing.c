/* To-be-closed slots. */
#include "test.h"

static void push_closable(lua_State *L, const char *name) {
  lua_getglobal(L, "closable"), lua_pushstring(L, name), lua_call(L, 1, 1);
  lua_toclose(L, -1);
}

static int by_hand(lua_State *L) {
  push_closable(L, "a"), push_closable(L, "b"), push_closable(L, "c"), push_closable(L, "d");
  lua_pushboolean(L, 0), lua_toclose(L, -1), lua_pushinteger(L, 6);
  STEP(lua_pop(L, 2));
  STEP(lua_closeslot(L, 4));
  STEP(lua_settop(L, 1));
  lua_pushstring(L, "result");
  return 2;
}

static int by_error(lua_State *L) { return push_closable(L, "a"), push_closable(L, "b"), luaL_error(L, "failed"); }
static int failing(lua_State *L) { return push_closable(L, "a"), push_closable(L, "fails"), 0; }
static int not_closable(lua_State *L) { return lua_newtable(L), lua_toclose(L, 1), 0; }

static int yields_on_return(lua_State *L) {
  push_closable(L, "yields"), push_closable(L, "yields");
  return lua_pushinteger(L, 1), lua_pushinteger(L, 2), 2;
}

static int yields_first(lua_State *L) { return push_closable(L, "a"), lua_pushinteger(L, 1), lua_yield(L, 1); }
static int finish(lua_State *L, int status, lua_KContext context) { return show(L, "continuing"), 1; }
static int continues(lua_State *L) { return push_closable(L, "a"), lua_yieldk(L, 0, 0, finish); }

int main(void) {
  lua_State *L = open_state();
  run(L, "function closable(name) return setmetatable({}, {__close = function(_, problem)\n"
         "  print('closing', name, problem)\n"
         "  if name == 'fails' then error 'in close' elseif name == 'yields' then coroutine.yield 'in close' end\n"
         "end}) end");
  ATTEMPT(by_hand), ATTEMPT(by_error), ATTEMPT(failing), ATTEMPT(not_closable), ATTEMPT(yields_on_return);
  REGISTER(yields_on_return), REGISTER(yields_first), REGISTER(continues);
  run(L, "for _, body in ipairs {yields_on_return, yields_first, continues} do\n"
         "  local thread = coroutine.create(function() return body() end)\n"
         "  repeat print(coroutine.resume(thread, 'x', 'y')) until coroutine.status(thread) == 'dead'\n"
         "end\n"
         "local thread = coroutine.create(yields_first) coroutine.resume(thread) print(coroutine.close(thread))");
  push_closable(L, "with the state");
  lua_close(L);
  return 0;
}
