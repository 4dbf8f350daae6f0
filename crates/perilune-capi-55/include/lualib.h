/* Opening Lua 5.5's standard libraries, as Perilune provides them. See section 6 of the Lua 5.5 Reference Manual. */

#ifndef lualib_h
#define lualib_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LUA_VERSUFFIX "_" LUA_VERSION_MAJOR "_" LUA_VERSION_MINOR

#define LUA_COLIBNAME "coroutine"
#define LUA_DBLIBNAME "debug"
#define LUA_IOLIBNAME "io"
#define LUA_LOADLIBNAME "package"
#define LUA_MATHLIBNAME "math"
#define LUA_OSLIBNAME "os"
#define LUA_STRLIBNAME "string"
#define LUA_TABLIBNAME "table"
#define LUA_UTF8LIBNAME "utf8"

LUAMOD_API int (luaopen_base)(lua_State *L);
LUAMOD_API int (luaopen_coroutine)(lua_State *L);
LUAMOD_API int (luaopen_debug)(lua_State *L);
LUAMOD_API int (luaopen_io)(lua_State *L);
LUAMOD_API int (luaopen_math)(lua_State *L);
LUAMOD_API int (luaopen_os)(lua_State *L);
LUAMOD_API int (luaopen_package)(lua_State *L);
LUAMOD_API int (luaopen_string)(lua_State *L);
LUAMOD_API int (luaopen_table)(lua_State *L);
LUAMOD_API int (luaopen_utf8)(lua_State *L);

/* Not opened by luaL_openlibs. It also lets `require` find thread.exdata and thread.exdata2. */
#define LUA_FFILIBNAME "ffi"
LUAMOD_API int (luaopen_ffi)(lua_State *L);

#define LUA_GLIBK (1 << 0)
#define LUA_LOADLIBK (1 << 1)
#define LUA_COLIBK (1 << 2)
#define LUA_DBLIBK (1 << 3)
#define LUA_IOLIBK (1 << 4)
#define LUA_MATHLIBK (1 << 5)
#define LUA_OSLIBK (1 << 6)
#define LUA_STRLIBK (1 << 7)
#define LUA_TABLIBK (1 << 8)
#define LUA_UTF8LIBK (1 << 9)

LUALIB_API void (luaL_openselectedlibs)(lua_State *L, int loaded, int preloaded);

#define luaL_openlibs(L) luaL_openselectedlibs(L, ~0, 0)

#ifdef __cplusplus
}
#endif

#endif
