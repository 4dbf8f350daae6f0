/* Frames, locals and upvalues. */
#include "test.h"

static void describe(lua_Debug *info) {
  printf("%s '%s', %s in %s (%s, %d), line %d of %d-%d, %d upvalues, %d parameters, vararg %d, tail %d\n",
         info->namewhat, or_null(info->name), info->what, info->short_src, info->source, (int)info->srclen,
         info->currentline, info->linedefined, info->lastlinedefined, info->nups, info->nparams, info->isvararg,
         info->istailcall != 0);
}

static int inspect(lua_State *L) {
  lua_Debug info;
  for (int level = 0; lua_getstack(L, level, &info); level++) {
    lua_getinfo(L, "nSlutr", &info), lua_gc(L, LUA_GCCOLLECT);
    describe(&info);
  }
  INTEGER(lua_getstack(L, -1, &info));
  lua_getstack(L, 1, &info);
  for (int number = -3; number <= 5; number++) printf("%d %s, ", number, or_null(lua_getlocal(L, &info, number)));
  show(L, "locals");
  lua_settop(L, 0), lua_pushstring(L, "changed");
  TEXT(lua_setlocal(L, &info, 2));
  lua_pushstring(L, "unused");
  TEXT(lua_setlocal(L, &info, 40));
  QUERY(lua_getinfo(L, "Lf", &info));
  lua_setglobal(L, "lines");
  QUERY(lua_getinfo(L, "?", &info));
  lua_getstack(L, 0, &info);
  TEXT(lua_getlocal(L, &info, 1));
  return 0;
}

static void functions(lua_State *L) {
  lua_Debug info;
  run(L, "local a, b = 1, 2 return function(x, y) local z return a, b end, function() return b end");
  lua_pushinteger(L, 3), lua_pushcclosure(L, inspect, 1);
  for (int index = 1; index <= 3; index++) {
    lua_pushvalue(L, index);
    for (int number = 0; number <= 3; number++) printf("%s ", or_null(lua_getlocal(L, NULL, number)));
    QUERY(lua_getinfo(L, ">nSlutL", &info));
    describe(&info);
    for (int number = 0; number <= 3; number++) printf("'%s' ", or_null(lua_getupvalue(L, index, number)));
    show(L, "upvalues"), lua_settop(L, 3);
  }
  INTEGER(lua_upvalueid(L, 1, 2) == lua_upvalueid(L, 2, 1)), INTEGER(lua_upvalueid(L, 1, 1) == lua_upvalueid(L, 2, 1));
  INTEGER(lua_upvalueid(L, 3, 1) != NULL), INTEGER(lua_upvalueid(L, 3, 2) != NULL), INTEGER(lua_upvalueid(L, 2, 2) != NULL);
  lua_upvaluejoin(L, 2, 1, 1, 1);
  TEXT((lua_pushinteger(L, 10), lua_setupvalue(L, 1, 1)));
  TEXT((lua_pushinteger(L, 30), lua_setupvalue(L, 3, 1)));
  TEXT((lua_pushinteger(L, 40), lua_setupvalue(L, 3, 2)));
  STEP(lua_pushvalue(L, 2), lua_call(L, 0, 1), lua_getupvalue(L, 3, 1));
  lua_settop(L, 0);
}

/* The names of a chunk last as long as its functions, however many others come and go. */
static void lasting_names(lua_State *L) {
  lua_Debug first, other;
  luaL_loadstring(L, "local kept return function() return kept end"), lua_call(L, 0, 1);
  const char *name = lua_getupvalue(L, 1, 1);
  lua_pushvalue(L, 1), lua_getinfo(L, ">S", &first);
  for (int n = 0; n < 300; n++) {
    luaL_loadstring(L, lua_pushfstring(L, "return %d", n)), lua_getinfo(L, ">S", &other);
    lua_settop(L, 1), lua_gc(L, LUA_GCSTEP, 0);
  }
  TEXT(name), TEXT(first.source), TEXT(first.short_src);
  run(L, "local gone return load(string.dump(function() return gone end, true))");
  TEXT(lua_getupvalue(L, 2, 1));
  lua_pushvalue(L, 2), lua_getinfo(L, ">nSlut", &other), describe(&other);
}

int main(void) {
  lua_State *L = open_state();
  REGISTER(inspect);
  run(L, "local object = {}\n"
         "function object:method(parameter, ...)\n"
         "  local inner = 'inner'\n"
         "  inspect()\n"
         "  print(parameter)\n"
         "end\n"
         "local function outer() object:method('given', 'first', 'second') end\n"
         "pcall(function() return outer() end)\n"
         "for line = 1, 7 do io.write(lines[line] and 'x' or '.') end print()");
  functions(L), lasting_names(L);
  lua_close(L);
  return 0;
}
