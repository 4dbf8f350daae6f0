/* Opening LuaJIT's libraries, as Perilune provides them. */

#ifndef lualib_h
#define lualib_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LUA_FILEHANDLE "FILE*"

#define LUA_COLIBNAME "coroutine"
#define LUA_DBLIBNAME "debug"
#define LUA_IOLIBNAME "io"
#define LUA_LOADLIBNAME "package"
#define LUA_MATHLIBNAME "math"
#define LUA_OSLIBNAME "os"
#define LUA_STRLIBNAME "string"
#define LUA_TABLIBNAME "table"
#define LUA_BITLIBNAME "bit"
#define LUA_JITLIBNAME "jit"
#define LUA_FFILIBNAME "ffi"
#define LUA_THRLIBNAME "thread"

LUALIB_API int (luaopen_base)(lua_State *L);
LUALIB_API int (luaopen_bit)(lua_State *L);
LUALIB_API int (luaopen_debug)(lua_State *L);
LUALIB_API int (luaopen_ffi)(lua_State *L);
LUALIB_API int (luaopen_io)(lua_State *L);
LUALIB_API int (luaopen_jit)(lua_State *L);
LUALIB_API int (luaopen_math)(lua_State *L);
LUALIB_API int (luaopen_os)(lua_State *L);
LUALIB_API int (luaopen_package)(lua_State *L);
LUALIB_API int (luaopen_string)(lua_State *L);
LUALIB_API int (luaopen_string_buffer)(lua_State *L);
LUALIB_API int (luaopen_table)(lua_State *L);

LUALIB_API void (luaL_openlibs)(lua_State *L);

#ifndef lua_assert
#define lua_assert(condition) ((void)0)
#endif

#ifdef __cplusplus
}
#endif

#endif
