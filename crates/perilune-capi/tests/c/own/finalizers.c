/* The direct and the non-resurrecting finalizers. The record follows their description. */
#include "test.h"

#include "perilune.h"

enum behaviour { WELL, RETURNS, FAILS, RESURRECTS };

struct resource {
  enum behaviour behaviour;
  int reference;
};

static int released;

/* Does what real finalizers do: checks its argument, and lets go of a reference. */
static int release(lua_State *L) {
  struct resource *resource = luaL_checkudata(L, 1, "Resource");
  luaL_unref(L, LUA_REGISTRYINDEX, resource->reference);
  released++;
  if (resource->behaviour == FAILS) luaL_error(L, "broken promise");
  if (resource->behaviour == RESURRECTS) lua_setglobal(L, "risen");
  return resource->behaviour == RETURNS;
}

static int resource(lua_State *L) {
  enum behaviour behaviour = luaL_optinteger(L, 1, WELL);
  lua_newtable(L);
  int reference = luaL_ref(L, LUA_REGISTRYINDEX);
  *(struct resource *)lua_newuserdatauv(L, luaL_optinteger(L, 2, sizeof(struct resource)), 0) =
      (struct resource){behaviour, reference};
  luaL_setmetatable(L, "Resource");
  return 1;
}

static int with_upvalue(lua_State *L) {
  lua_newuserdatauv(L, 0, 0), lua_newtable(L);
  lua_pushnil(L), lua_pushcclosure(L, lua_gettop, 1), lua_setfield(L, -2, "__gc"), lua_setmetatable(L, -2);
  return 1;
}

static void warn(void *data, const char *message, int continued) { printf("%s%s", message, continued ? "" : "\n"); }

static void counters(lua_State *L) {
  const char *names[] = {"calls", "direct_cfunc_calls", "direct_cfunc_nonzero_results", "direct_cfunc_errors",
                         "direct_cfunc_fallbacks", "nonresurrecting_cfunc_frees", "nonresurrecting_cfunc_fallbacks"};
  for (int n = 0; n < 7; n++) printf("%lld ", lua_finalizercount(L, lua_pushfstring(L, "finalizer_%s", names[n])));
  printf("released %d\n", released);
  lua_settop(L, 0);
}

int main(void) {
  for (int mode = LUA_FINALIZER_PROTECTED; mode <= LUA_FINALIZER_NONRESURRECTING; mode++) {
    lua_State *L = open_state();
    released = 0;
    int previous = lua_setfinalizermode(L, mode), unknown = lua_setfinalizermode(L, 7);
    printf("mode %d: %d %d %lld\n", lua_setfinalizermode(L, mode), previous, unknown, lua_finalizercount(L, "x"));
    luaL_newmetatable(L, "Resource"), lua_pushcfunction(L, release), lua_setfield(L, -2, "__gc");
    REGISTER(resource), REGISTER(with_upvalue), lua_setwarnf(L, warn, NULL);

    /* Ten that keep the promise, two that break it, and three that it does not cover or that are still in use. */
    run(L, "for _ = 1, 10 do resource() end resource(1) resource(2) with_upvalue()\n"
           "setmetatable({resource()}, {__gc = function(holder) seen = getmetatable(holder[1]).__name end})");
    run(L, "collectgarbage() print(seen)");
    counters(L);

    run(L, "big = resource(0, 1 << 22) keys = setmetatable({[big] = true}, {__mode = 'k'})");
    run(L, "big = nil collectgarbage() print('freed at once', collectgarbage 'count' < 4096, next(keys) == nil)");
    run(L, "resource(3)"), run(L, "collectgarbage() collectgarbage() print(getmetatable(risen).__name)");

    for (int is_generational = 0; is_generational <= 1; is_generational++) {
      lua_gc(L, is_generational ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
      run(L, "kept = {} for n = 1, 3000 do kept[n % 50] = resource(0, 500) end");
    }
    lua_close(L);
    INTEGER(released);
  }
  return 0;
}
