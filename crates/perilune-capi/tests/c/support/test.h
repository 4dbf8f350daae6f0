/* What the C tests share. They print what they see, and the output of Lua 5.4.8, or of 5.5.0, is the record. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

#if LUA_VERSION_NUM >= 505
#define lua_newstate(allocate, data) lua_newstate(allocate, data, 0)
#endif

#define INTEGER(expression) printf("%s = %lld\n", #expression, (long long)(expression))
#define FLOAT(expression) printf("%s = %.17g\n", #expression, (double)(expression))
#undef TEXT /* of windows.h */
#define TEXT(expression) printf("%s = %s\n", #expression, or_null(expression))

/* Runs statements, and shows them with the stack that they leave. */
#define STEP(...) \
  do { \
    __VA_ARGS__; \
    show(L, #__VA_ARGS__); \
  } while (0)

/* Like STEP for an expression with an integer value, which it also shows. */
#define QUERY(expression) \
  do { \
    printf("%lld <- ", (long long)(expression)); \
    show(L, #expression); \
  } while (0)

static inline const char *or_null(const char *text) { return text ? text : "(null)"; }

static inline void show(lua_State *L, const char *label) {
  printf("%s:", label);
  for (int index = 1; index <= lua_gettop(L); index++) {
    if (lua_isinteger(L, index)) printf(" %lld", lua_tointeger(L, index));
    else if (lua_type(L, index) == LUA_TNUMBER) printf(" %#.6g", lua_tonumber(L, index));
    else if (lua_type(L, index) == LUA_TSTRING) printf(" '%s'", lua_tostring(L, index));
    else if (lua_isboolean(L, index)) printf(" %s", lua_toboolean(L, index) ? "true" : "false");
    else printf(" %s", luaL_typename(L, index));
  }
  printf("\n");
}

static inline lua_State *open_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  return L;
}

static inline void load(lua_State *L, const char *code) {
  if (luaL_loadbuffer(L, code, strlen(code), "=code") != LUA_OK) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    exit(1);
  }
}

/* Leaves the results on the stack. The code must succeed. */
static inline void run(lua_State *L, const char *code) {
  load(L, code);
  if (lua_pcall(L, 0, LUA_MULTRET, 0) != LUA_OK) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    exit(1);
  }
}

/* Calls a C function in protected mode on an empty stack, and shows its status and what it leaves. */
#define ATTEMPT(function) attempt(L, function, #function)

static inline void attempt(lua_State *L, lua_CFunction function, const char *name) {
  lua_settop(L, 0);
  lua_pushcfunction(L, function);
  printf("%d <- ", lua_pcall(L, 0, LUA_MULTRET, 0));
  show(L, name);
  lua_settop(L, 0);
}

#define REGISTER(function) lua_register(L, #function, function)
