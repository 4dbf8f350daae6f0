/* For C code written for OpenResty's LuaJIT. The rest of the API stays that of Lua 5.5. */

#ifndef luajit_h
#define luajit_h

#include "lua.h"

#define OPENRESTY_LUAJIT
#define HAVE_LUA_RESETTHREAD 1

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a thread that is not running as lua_newthread(L) would make it. Its pending variables are closed first. */
LUA_API void (lua_recyclethread)(lua_State *L, lua_State *thread);

#ifdef __cplusplus
}
#endif

/* lua_resetthread(L, thread) is lua_recyclethread. With one argument it remains Lua 5.5's macro. */
#undef lua_resetthread
#define PERILUNE_RESET(L) lua_closethread(L, NULL)
#define PERILUNE_THIRD(first, second, third, ...) third
#define lua_resetthread(...) PERILUNE_THIRD(__VA_ARGS__, lua_recyclethread, PERILUNE_RESET, 0)(__VA_ARGS__)

#endif
