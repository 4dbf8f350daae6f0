/* What Perilune alone adds to the C API. */

#ifndef perilune_h
#define perilune_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Finalizers are called as the manual says. This is the mode of a new state. */
#define LUA_FINALIZER_PROTECTED 0

/*
 * A promise about every __gc of a full userdata that is a C function without upvalues: it returns 0, raises no
 * error, does not yield and calls no Lua code. Such finalizers are then called directly.
 */
#define LUA_FINALIZER_DIRECT 1

/* Also promises that they never store their userdata. It is then freed by the collection that finds it dead. */
#define LUA_FINALIZER_NONRESURRECTING 2

/* Sets the mode of L's whole state, and returns the previous one, or -1 for an unknown mode. */
LUA_API int (lua_setfinalizermode)(lua_State *L, int mode);

/* The value of a counter of finalizer calls, or -1 for an unknown name. The C API's page in the manual lists them. */
LUA_API lua_Integer (lua_finalizercount)(lua_State *L, const char *name);

/*
 * Speaks the Debug Adapter Protocol for L's whole state on a new Unix socket, which only this process's user can open.
 * A client can run any code in the state. A null path closes the socket, as lua_close does. Returns 0, or a value of
 * errno: EBUSY if the state is already listening, EADDRINUSE if the path is taken, EPERM for a sandbox.
 */
LUA_API int (lua_debuglisten)(lua_State *L, const char *path);

/* Waits until a client has attached and set its breakpoints, for good if the time is negative. Tells whether one has. */
LUA_API int (lua_debugwait)(lua_State *L, int milliseconds);

#ifdef __cplusplus
}
#endif

#endif
