/* What compiled code bakes in. */
#include "test.h"

int main(void) {
#define FIELD(type, field) INTEGER(offsetof(type, field))
  INTEGER(sizeof(lua_Debug));
  FIELD(lua_Debug, name), FIELD(lua_Debug, namewhat), FIELD(lua_Debug, what), FIELD(lua_Debug, source);
  FIELD(lua_Debug, srclen), FIELD(lua_Debug, currentline), FIELD(lua_Debug, linedefined);
  FIELD(lua_Debug, lastlinedefined), FIELD(lua_Debug, nups), FIELD(lua_Debug, nparams), FIELD(lua_Debug, isvararg);
  FIELD(lua_Debug, istailcall), FIELD(lua_Debug, ftransfer), FIELD(lua_Debug, ntransfer), FIELD(lua_Debug, short_src);
  INTEGER(sizeof(luaL_Buffer));
  FIELD(luaL_Buffer, size), FIELD(luaL_Buffer, n), FIELD(luaL_Buffer, L), FIELD(luaL_Buffer, init);
  INTEGER(sizeof(luaL_Stream)), INTEGER(sizeof(luaL_Reg)), INTEGER(sizeof(lua_KContext)), INTEGER(LUAL_NUMSIZES);
  INTEGER(LUA_REGISTRYINDEX), INTEGER(lua_upvalueindex(3)), INTEGER(LUA_EXTRASPACE), INTEGER(LUAL_BUFFERSIZE);
  INTEGER(LUA_MINSTACK), INTEGER(LUA_VERSION_RELEASE_NUM), INTEGER(LUA_ERRFILE), INTEGER(LUA_NUMTYPES);
  INTEGER(LUA_MAXINTEGER), INTEGER(LUA_MININTEGER), INTEGER(LUA_NOREF), INTEGER(luaL_intop(+, LUA_MAXINTEGER, 1));
  TEXT(LUA_RELEASE), TEXT(LUA_VERSUFFIX), TEXT(LUA_INTEGER_FMT), TEXT(LUA_NUMBER_FMT), TEXT(LUA_FILEHANDLE);
  FLOAT(lua_version(NULL));
#if LUA_VERSION_NUM >= 505
  FIELD(lua_Debug, extraargs), INTEGER(LUA_N2SBUFFSZ), INTEGER(LUA_RIDX_MAINTHREAD), INTEGER(LUA_UTF8LIBK);
#ifndef _WIN32 /* No DLL exports it. */
  INTEGER(strncmp(lua_ident, "$LuaVersion: Lua 5.5.0", 22));
#endif
#else
#ifndef _WIN32 /* No DLL exports it. */
  INTEGER(strncmp(lua_ident, "$LuaVersion: Lua 5.4.8", 22));
#endif
  lua_Integer converted = 0;
  INTEGER(lua_numbertointeger(0x1p63, &converted)), INTEGER(lua_numbertointeger(-0x1p63, &converted));
  INTEGER(converted);
#endif
  return 0;
}
