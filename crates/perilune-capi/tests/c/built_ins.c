/* A host wraps a library function by calling its lua_CFunction, or copies it, and asks for addresses. */
#include "test.h"

static int call_saved(lua_State *L) { return ((lua_CFunction)lua_touserdata(L, lua_upvalueindex(1)))(L); }

static int wrapped(lua_State *L) {
  lua_pushlightuserdata(L, lua_tocfunction(L, 1));
  lua_pushcclosure(L, call_saved, 1);
  return 1;
}

/* Uses its upvalue after the call, when nothing else refers to the closure. */
static int call_and_append(lua_State *L) {
  int count = call_saved(L);
  lua_pushvalue(L, lua_upvalueindex(2));
  return count + 1;
}

static int appending(lua_State *L) {
  lua_pushlightuserdata(L, lua_tocfunction(L, 1));
  lua_pushfstring(L, "appended %d", 1);
  lua_pushcclosure(L, call_and_append, 2);
  return 1;
}

static int clone(lua_State *L) {
  int count = 0;
  while (lua_getupvalue(L, 1, count + 1)) count++;
  lua_pushcclosure(L, lua_tocfunction(L, 1), count);
  return 1;
}

int main(void) {
  lua_State *L = open_state();
  REGISTER(wrapped), REGISTER(appending), REGISTER(clone);
  run(L, "local co = coroutine.wrap(function() return wrapped(coroutine.yield)(1) end) print(co(), co(2, 3))");
  run(L, "local co = coroutine.wrap(function() return wrapped(pcall)(coroutine.yield, 2) end) print(co(), co(3))");
  run(L, "print(appending(pcall)(collectgarbage)) print(appending(pcall)(error, 'x')) print(appending(select)(2, 1, 2))");
  run(L, "print(appending(xpcall)(error, string.upper, 'x')) print(appending(collectgarbage)())");
  run(L, "print(pcall(function() wrapped(error)('x') end))");
  run(L, "print(wrapped(debug.getinfo)(1, 'S').what)");
  run(L, "print(pcall(function() local rep = wrapped(string.rep) rep() end))");
  run(L, "print(clone(math.random)(1, 1), clone(require)('string') == string, clone(print) == print)");
  run(L, "for word in clone(('a b'):gmatch '%a') do print(word) end");
  run(L, "print(clone(coroutine.wrap(function(a) return a + 1 end))(1))");
  run(L, "local file = io.tmpfile() file:write '1 2' file:seek 'set' print(clone(file:lines('n', 'n'))())");
  run(L, "for _, name in ipairs { '_G', 'string', 'table', 'math', 'io', 'os', 'utf8', 'debug', 'coroutine' } do\n"
         "  for key, f in pairs(_G[name]) do\n"
         "    if type(f) == 'function' and not debug.getupvalue(f, 1) then assert(clone(f) == f, key) end\n"
         "  end\n"
         "end");

  run(L, "return string.upper");
  lua_CFunction upper = lua_tocfunction(L, -1);
  STEP(lua_settop(L, 0), lua_pushliteral(L, "no frame"), lua_rotate(L, 1, upper(L)), lua_settop(L, 1));

  lua_State *thread = lua_newthread(L);
  INTEGER(lua_topointer(L, -1) == thread);
  INTEGER(strcmp(luaL_tolstring(L, -1, NULL), lua_pushfstring(thread, "thread: %p", thread)));
  lua_pushthread(L);
  INTEGER(lua_topointer(L, -1) == L);
  lua_pushcfunction(L, clone);
  INTEGER(lua_topointer(L, -1) == (void *)clone);
  lua_close(L);
  return 0;
}
