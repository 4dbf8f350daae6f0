/* Strings: formats, buffers, and how long their pointers last. */
#include "test.h"

static const char *format(lua_State *L, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const char *text = lua_pushvfstring(L, pattern, arguments);
  va_end(arguments);
  return text;
}

static int bad_option(lua_State *L) { return !lua_pushfstring(L, "%x", 1); }

static int long_error(lua_State *L) {
  return luaL_error(L, "%d %d %d %d %d %d %d %f %s", 1, 2, 3, 4, 5, 6, 7, 8.5, "nine");
}

static void formats(lua_State *L) {
  TEXT(lua_pushfstring(L, "%s|%s|%c|%d|%I|%f|%f|%%|%U|%U", "a", (char *)NULL, 'b', -1, LUA_MININTEGER, 1.0, 1e100,
                       0x20ACL, 0x7FFFFFFFL));
  TEXT(lua_pushfstring(L, "%p %p", (void *)0x1234, (void *)NULL));
#define MANY "%f %d %f %d %f %d %f %d %f %d %f %d %f %d %f %d %f %d %f %s", \
             1.5, 1, 2.5, 2, 3.5, 3, 4.5, 4, 5.5, 5, 6.5, 6, 7.5, 7, 8.5, 8, 9.5, 9, 10.5, "end"
  puts(lua_pushfstring(L, MANY));
  puts(format(L, MANY));
  ATTEMPT(bad_option), ATTEMPT(long_error);
  STEP(lua_pushlstring(L, NULL, 0), lua_pushstring(L, NULL), lua_pushlstring(L, "ab\0c", 4));
  INTEGER(lua_rawlen(L, -1));
  /* The same address, with other bytes. */
  char name[] = "first";
  STEP(lua_pushstring(L, name), strcpy(name, "fir"), lua_pushstring(L, name));
  STEP(lua_settop(L, 0), luaL_gsub(L, "a.b..c.", ".", "::"), luaL_gsub(L, "aaa", "aa", ""));
  lua_settop(L, 0);
}

static int huge_buffer(lua_State *L) {
  luaL_Buffer buffer;
  luaL_buffinit(L, &buffer);
  luaL_addchar(&buffer, 'x');
  return !luaL_prepbuffsize(&buffer, (size_t)-1);
}

static int abandoned_buffer(lua_State *L) {
  luaL_Buffer buffer;
  memset(luaL_buffinitsize(L, &buffer, 100000), 0, 100000);
  return luaL_error(L, "abandoned");
}

static void buffers(lua_State *L) {
  luaL_Buffer buffer;
  STEP(luaL_buffinit(L, &buffer));
  luaL_addstring(&buffer, "one "), luaL_addlstring(&buffer, "two three", 4), luaL_addchar(&buffer, '!');
  luaL_buffsub(&buffer, 1);
  lua_pushnumber(L, 3.5), luaL_addvalue(&buffer);
  luaL_addgsub(&buffer, " a-b", "-", "+");
  memcpy(luaL_prepbuffer(&buffer), " end", 4), luaL_addsize(&buffer, 4);
  printf("%.*s\n", (int)luaL_bufflen(&buffer), luaL_buffaddr(&buffer));
  STEP(luaL_pushresult(&buffer));
  STEP(memcpy(luaL_buffinitsize(L, &buffer, 5000), "sized", 5), luaL_pushresultsize(&buffer, 5));

  luaL_buffinit(L, &buffer);
  for (int n = 0; n < 3000; n++) {
    luaL_addchar(&buffer, '<');
    lua_pushinteger(L, n), luaL_addvalue(&buffer);
    if (n % 500 == 0) lua_gc(L, LUA_GCCOLLECT);
  }
  luaL_pushresult(&buffer);
  lua_setglobal(L, "built");
  STEP(run(L, "local t = {} for n = 0, 2999 do t[#t + 1] = '<' .. n end return built == table.concat(t)"));
  ATTEMPT(huge_buffer), ATTEMPT(abandoned_buffer);
}

/* Strings that grew by `..` may share their bytes. Each pointer must still show its own string, and end there. */
static void pointers(lua_State *L) {
  run(L, "local s = ('x'):rep(300) .. 'a' s = s .. 'b' local shorter = s .. 'c' grown = shorter .. 'd' "
         "return shorter, grown");
  const char *shorter = lua_tostring(L, 1), *grown = luaL_checkstring(L, 2);
  void *block = memcpy(lua_newuserdatauv(L, 6, 1), "block", 6);
  run(L, "for n = 1, 300 do grown = grown .. 'e' local _ = {n} end collectgarbage()");
  lua_checkstack(L, 10000);
  TEXT(shorter + 299), TEXT(grown + 299), TEXT(block);
  INTEGER(shorter == lua_tostring(L, 1) && grown == lua_tostring(L, 2) && block == lua_touserdata(L, 3));
  INTEGER((size_t)block % 8);
}

int main(void) {
  lua_State *L = open_state();
  formats(L), buffers(L), pointers(L);
  lua_close(L);
  return 0;
}
