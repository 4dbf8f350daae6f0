/* The switches and the profiler of OpenResty's LuaJIT 2.1, as Perilune provides them. */

#ifndef luajit_h
#define luajit_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OPENRESTY_LUAJIT
#define PERILUNE_LUAJIT
#define LUAJIT_VERSION "LuaJIT 2.1 (Perilune)"
#define LUAJIT_VERSION_NUM 20100
#define LUAJIT_VERSION_SYM luaJIT_version_2_1_0_beta3
#define LUAJIT_COPYRIGHT LUA_COPYRIGHT

LUA_API void (luaJIT_version_2_1_0_beta3)(void);

/* A mode is a subject from the enumeration, joined with one action. */
enum {
  LUAJIT_MODE_ENGINE = 0,
  LUAJIT_MODE_DEBUG = 1,        /* refused */
  LUAJIT_MODE_FUNC = 2,         /* the function at the index */
  LUAJIT_MODE_ALLFUNC = 3,      /* that, and those defined in it */
  LUAJIT_MODE_ALLSUBFUNC = 4,   /* only those defined in it */
  LUAJIT_MODE_TRACE = 5,        /* there are no traces to flush */
  LUAJIT_MODE_WRAPCFUNC = 0x10, /* the light userdata at the index is an int (*)(lua_State *, lua_CFunction) */
  LUAJIT_MODE_MAX
};

#define LUAJIT_MODE_MASK 0x00ff
#define LUAJIT_MODE_OFF 0x0000
#define LUAJIT_MODE_ON 0x0100
#define LUAJIT_MODE_FLUSH 0x0200

/* Returns whether the mode was set. */
LUA_API int (luaJIT_setmode)(lua_State *L, int index, int mode);

/* The functions of the jit.profile module. */
typedef void (*luaJIT_profile_callback)(void *data, lua_State *L, int samples, int activity);

LUA_API void (luaJIT_profile_start)(lua_State *L, const char *mode, luaJIT_profile_callback callback, void *data);
LUA_API void (luaJIT_profile_stop)(lua_State *L);
LUA_API const char *(luaJIT_profile_dumpstack)(lua_State *L, const char *format, int depth, size_t *length);

#ifdef __cplusplus
}
#endif

#endif
