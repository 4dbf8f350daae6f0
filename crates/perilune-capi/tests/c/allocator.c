/* A host's allocator: refusing each request in turn, and a cap. stress: no */
#include "test.h"

struct budget {
  long requests, first_refused, last_refused;
  size_t in_use, cap;
  int wrong_sizes;
};

/* Each block starts with its size, to check the one that comes back with it. */
static void *allocate(void *data, void *block, size_t old_size, size_t size) {
  struct budget *budget = data;
  size_t *header = block ? (size_t *)block - 2 : NULL;
  if (!block) old_size = 0;
  budget->wrong_sizes += block && *header != old_size;
  if (size == 0) return budget->in_use -= old_size, free(header), NULL;
  if (size > old_size) {
    long request = ++budget->requests;
    if (request >= budget->first_refused && request <= budget->last_refused) return NULL;
    if (budget->cap && budget->in_use + size - old_size > budget->cap) return NULL;
  }
  header = realloc(header, size + 2 * sizeof *header);
  budget->in_use += size - old_size, *header = size;
  return header + 2;
}

static int work(lua_State *L) {
  luaL_Buffer buffer;
  luaL_openlibs(L);
  luaL_buffinit(L, &buffer);
  for (int n = 0; n < 1000; n++) luaL_addstring(&buffer, "0123456789");
  luaL_pushresult(&buffer), lua_setglobal(L, "text");
  lua_createtable(L, 1000, 0), lua_newuserdatauv(L, 5000, 1), luaL_ref(L, -2);
  for (int n = 0; n < 300; n++) lua_pushfstring(L, "key %d", n), lua_pushinteger(L, n), lua_settable(L, -3);
  lua_newthread(L);
  const char *code = "local function deep(n) return n == 0 and 0 or 1 + deep(n - 1) end\n"
                     "local list = {} for n = 1, 400 do list[n] = {n, tostring(n), function() return n end} end\n"
                     "return deep(300) + #list + #text:gsub('0', 'zero') + #(text .. text) + #text:rep(3):upper()";
  if (luaL_loadstring(L, code) != LUA_OK) lua_error(L);
  lua_call(L, 0, 1);
  return 1;
}

static int try_work(lua_State *L) {
  lua_settop(L, 0), lua_pushcfunction(L, work);
  int status = lua_pcall(L, 0, 1, 0);
  if (status == LUA_OK ? lua_tointeger(L, 1) != 63700 : status != LUA_ERRMEM || strcmp(lua_tostring(L, 1), "not enough memory"))
    printf("%d <- ", status), show(L, "unexpected");
  return status;
}

/* Refuses `count` requests from each one on, until the work needs fewer. */
static void refuse_in_turn(long count) {
  int failures = 0, unusable = 0, leaks = 0, wrong_sizes = 0;
  for (long first = 1, is_reached = 1; is_reached; first++) {
    struct budget budget = {.first_refused = first, .last_refused = first + count - 1};
    lua_State *L = lua_newstate(allocate, &budget);
    if (L) {
      failures += try_work(L) == LUA_ERRMEM;
      is_reached = budget.requests >= first;
      budget.last_refused = 0;
      /* Lua 5.4.8 can leave the metatable of its buffers half made. */
      lua_pushnil(L), lua_setfield(L, LUA_REGISTRYINDEX, "_UBOX*");
      unusable += try_work(L) != LUA_OK;
      lua_close(L);
    }
    leaks += budget.in_use != 0, wrong_sizes += budget.wrong_sizes;
  }
  printf("refusing %ld: unusable %d, leaks %d, wrong sizes %d\n", count, unusable, leaks, wrong_sizes);
  if (count > 1) INTEGER(failures > 10);
}

static int watched;

static void *watch(void *data, void *block, size_t old_size, size_t size) {
  watched++;
  return allocate(data, block, old_size, size);
}

static int nothing(lua_State *L) { return 0; }

static void capped(void) {
  struct budget budget = {.cap = 2 << 20};
  lua_State *L = lua_newstate(allocate, &budget);
  void *data;
  luaL_openlibs(L);
  INTEGER(lua_getallocf(L, &data) == allocate && data == &budget), INTEGER(lua_atpanic(L, NULL) == NULL);
  lua_setallocf(L, watch, &budget);
  /* Garbage makes room, even while the collector is stopped. */
  lua_gc(L, LUA_GCSTOP);
  for (int n = 0; n < 100; n++) lua_newuserdatauv(L, 300000, 0), lua_pop(L, 1);
  lua_gc(L, LUA_GCRESTART);
  STEP(run(L, "local n = 0 for _ = 1, 100 do n = n + #('x'):rep(200000) end return n"));
  QUERY((load(L, "hoard = {} for n = 1, math.huge do hoard = {hoard} end"), lua_pcall(L, 0, 0, 0)));
  /* With no memory at all, these must still not raise an error. */
  budget.cap = 1;
  QUERY((lua_pushcfunction(L, nothing), lua_pcall(L, 0, 0, 0)));
  INTEGER(lua_checkstack(L, 100000));
  budget.cap = 2 << 20;
  STEP(lua_pushnil(L), lua_setglobal(L, "hoard"), run(L, "return #('y'):rep(100000)"));
  lua_close(L);
  INTEGER(watched > 0), INTEGER(budget.in_use), INTEGER(budget.wrong_sizes);
}

int main(void) {
  refuse_in_turn(1), refuse_in_turn(1000000), capped();
  return 0;
}
