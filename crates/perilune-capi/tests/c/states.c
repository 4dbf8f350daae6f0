/* States: libraries, the collector's controls, warnings, panics and closing. */
#include <setjmp.h>

#include "test.h"

static void libraries(void) {
  static const luaL_Reg all[] = {
      {LUA_GNAME, luaopen_base},        {LUA_LOADLIBNAME, luaopen_package}, {LUA_COLIBNAME, luaopen_coroutine},
      {LUA_TABLIBNAME, luaopen_table},  {LUA_IOLIBNAME, luaopen_io},        {LUA_OSLIBNAME, luaopen_os},
      {LUA_STRLIBNAME, luaopen_string}, {LUA_MATHLIBNAME, luaopen_math},    {LUA_UTF8LIBNAME, luaopen_utf8},
      {LUA_DBLIBNAME, luaopen_debug}};
  for (int n = 0; n < 10; n++) {
    lua_State *L = luaL_newstate();
    int count = 0;
    luaL_requiref(L, all[n].name, all[n].func, 1);
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) count++;
    printf("%s has %d names, ", all[n].name, count);
    STEP(run(L, "return print, string"));
    lua_close(L);
  }
}

static int finalize(lua_State *L) {
  printf("finalizing %s, lua_gc gives %d\n", (char *)lua_touserdata(L, 1), lua_gc(L, LUA_GCCOUNT));
  return strcmp(lua_touserdata(L, 1), "faulty") ? 0 : luaL_error(L, "no luck");
}

static void push_finalized(lua_State *L, const char *name) {
  strcpy(lua_newuserdatauv(L, 16, 0), name);
  lua_newtable(L), lua_pushcfunction(L, finalize), lua_setfield(L, -2, "__gc"), lua_setmetatable(L, -2);
}

static void warn(void *data, const char *message, int continued) { printf("%s[%s]%s", (char *)data, message, continued ? "" : "\n"); }

static long bytes_in_use(lua_State *L) { return lua_gc(L, LUA_GCCOUNT) * 1024L + lua_gc(L, LUA_GCCOUNTB); }

static void collector(void) {
  lua_State *L = open_state();
  INTEGER(lua_gc(L, LUA_GCISRUNNING)), INTEGER(lua_gc(L, LUA_GCSTOP)), INTEGER(lua_gc(L, LUA_GCISRUNNING));
  long before = bytes_in_use(L);
  lua_newuserdatauv(L, 1 << 20, 0), lua_pop(L, 1);
  INTEGER((bytes_in_use(L) - before) >> 20);
  INTEGER(lua_gc(L, LUA_GCCOLLECT)), INTEGER(bytes_in_use(L) < before + 1000), INTEGER(lua_gc(L, LUA_GCRESTART));
#if LUA_VERSION_NUM >= 505
  for (int parameter = 0; parameter < LUA_GCPN; parameter++) {
    int old = lua_gc(L, LUA_GCPARAM, parameter, 155);
    INTEGER(old), INTEGER(lua_gc(L, LUA_GCPARAM, parameter, -1)), INTEGER(lua_gc(L, LUA_GCPARAM, parameter, old));
  }
  INTEGER(lua_gc(L, LUA_GCGEN)), INTEGER(lua_gc(L, LUA_GCINC)), INTEGER(lua_gc(L, LUA_GCINC));
  INTEGER(lua_gc(L, LUA_GCSTEP, (size_t)100000000)), INTEGER(lua_gc(L, 99));
#else
  INTEGER(lua_gc(L, LUA_GCSETPAUSE, 150)), INTEGER(lua_gc(L, LUA_GCSETSTEPMUL, 300));
  INTEGER(lua_gc(L, LUA_GCGEN, 10, 50)), INTEGER(lua_gc(L, LUA_GCINC, 120, 0, 10)), INTEGER(lua_gc(L, LUA_GCINC, 0, 0, 0));
  INTEGER(lua_gc(L, LUA_GCSETPAUSE, 200)), INTEGER(lua_gc(L, LUA_GCSETSTEPMUL, 100));
  INTEGER(lua_gc(L, LUA_GCSTEP, 100000)), INTEGER(lua_gc(L, 99)), INTEGER(lua_setcstacklimit(L, 1000));
#endif

  /* A host that only makes garbage must see it collected. */
  for (int n = 0; n < 300; n++) lua_newuserdatauv(L, 100000, 0), lua_pop(L, 1);
  INTEGER(bytes_in_use(L) < 10000000);

  lua_setwarnf(L, warn, "w");
  lua_warning(L, "one", 1), lua_warning(L, "two", 0), run(L, "warn('@on') warn('a', 'b')");
  push_finalized(L, "first"), push_finalized(L, "faulty"), lua_pop(L, 2), lua_gc(L, LUA_GCCOLLECT);
  lua_setwarnf(L, NULL, NULL), lua_warning(L, "unheard", 0);
  push_finalized(L, "older"), push_finalized(L, "newer");
  lua_close(lua_newthread(L));
}

static jmp_buf escape;

static int panic(lua_State *L) {
  show(L, "panic");
  longjmp(escape, 1);
}

static void panics(void) {
  lua_State *L = open_state();
  INTEGER(lua_atpanic(L, panic) != NULL), INTEGER(lua_atpanic(L, panic) == panic);
  if (!setjmp(escape)) lua_pushinteger(L, 1), lua_pushstring(L, "unprotected"), lua_error(L);
  lua_settop(L, 0);
  if (!setjmp(escape)) luaL_checkinteger(L, 1);
  lua_close(L);

  L = open_state(), lua_atpanic(L, panic);
  load(L, "local _ <close> = setmetatable({}, {__close = function(_, e) print('closed', e) collectgarbage() end})\n"
          "string.gsub('x', 'x', function() error 'deep' end)");
  if (!setjmp(escape)) lua_call(L, 0, 0);
  lua_close(L);
}

int main(void) {
  libraries(), collector(), panics();
  return 0;
}
