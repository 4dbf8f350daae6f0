/* Misuses the API in the way that MISUSE names. A debug build must abort with a message. */
#include "test.h"

static int misuse(lua_State *L) {
  const char *name = getenv("MISUSE");
  luaL_Buffer buffer;
  int results;
#define CASE(text) if (strcmp(name, text) == 0)
  CASE("pop") lua_pop(L, 1);
  CASE("index") lua_type(L, -1);
  CASE("overflow") for (int n = 0; n <= LUA_MINSTACK; n++) lua_pushnil(L);
  CASE("results") return 1;
  CASE("call") lua_pushnil(L), lua_call(L, 1, 0);
  CASE("table") lua_pushnil(L), lua_rawgeti(L, 1, 1);
  CASE("buffer") luaL_buffinit(L, &buffer), lua_pushnil(L), luaL_addstring(&buffer, "x");
  CASE("close") run(L, "return io.stdout, 1"), lua_toclose(L, 1), lua_insert(L, 1);
  CASE("states") lua_pushnil(L), lua_xmove(L, luaL_newstate(), 1);
  CASE("suspended") {
    lua_State *thread = lua_newthread(L);
    load(thread, "coroutine.yield(print)"), lua_resume(thread, L, 0, &results), lua_call(thread, 0, 0);
  }
  return 0;
}

int main(void) {
  lua_State *L = open_state();
  ATTEMPT(misuse);
  return 0;
}
