/* Lua 5.5's auxiliary library, as Perilune provides it. See section 5 of the Lua 5.5 Reference Manual. */

#ifndef lauxlib_h
#define lauxlib_h

#include <stddef.h>
#include <stdio.h>

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LUA_GNAME "_G"
#define LUA_LOADED_TABLE "_LOADED"
#define LUA_PRELOAD_TABLE "_PRELOAD"

/* States and modules */

typedef struct luaL_Reg {
  const char *name;
  lua_CFunction func;
} luaL_Reg;

#define LUAL_NUMSIZES (sizeof(lua_Integer) * 16 + sizeof(lua_Number))

LUALIB_API lua_State *(luaL_newstate)(void);
LUALIB_API void *(luaL_alloc)(void *data, void *block, size_t old_size, size_t new_size);
LUALIB_API unsigned (luaL_makeseed)(lua_State *L);
LUALIB_API void (luaL_checkversion_)(lua_State *L, lua_Number version, size_t number_sizes);
LUALIB_API void (luaL_setfuncs)(lua_State *L, const luaL_Reg *functions, int upvalues);
LUALIB_API int (luaL_getsubtable)(lua_State *L, int index, const char *name);
LUALIB_API void (luaL_requiref)(lua_State *L, const char *name, lua_CFunction open, int is_global);

#define luaL_checkversion(L) luaL_checkversion_(L, LUA_VERSION_NUM, LUAL_NUMSIZES)
#define luaL_newlibtable(L, functions) lua_createtable(L, 0, sizeof(functions) / sizeof((functions)[0]) - 1)
#define luaL_newlib(L, functions) \
  (luaL_checkversion(L), luaL_newlibtable(L, functions), luaL_setfuncs(L, functions, 0))

/* Arguments */

LUALIB_API void (luaL_checkany)(lua_State *L, int index);
LUALIB_API void (luaL_checktype)(lua_State *L, int index, int type);
LUALIB_API lua_Number (luaL_checknumber)(lua_State *L, int index);
LUALIB_API lua_Number (luaL_optnumber)(lua_State *L, int index, lua_Number fallback);
LUALIB_API lua_Integer (luaL_checkinteger)(lua_State *L, int index);
LUALIB_API lua_Integer (luaL_optinteger)(lua_State *L, int index, lua_Integer fallback);
LUALIB_API const char *(luaL_checklstring)(lua_State *L, int index, size_t *length);
LUALIB_API const char *(luaL_optlstring)(lua_State *L, int index, const char *fallback, size_t *length);
LUALIB_API int (luaL_checkoption)(lua_State *L, int index, const char *fallback, const char *const options[]);
LUALIB_API void (luaL_checkstack)(lua_State *L, int count, const char *purpose);
LUALIB_API int (luaL_argerror)(lua_State *L, int index, const char *complaint);
LUALIB_API int (luaL_typeerror)(lua_State *L, int index, const char *expected);

#define luaL_checkstring(L, index) (luaL_checklstring(L, (index), NULL))
#define luaL_optstring(L, index, fallback) (luaL_optlstring(L, (index), (fallback), NULL))
#define luaL_opt(L, check, index, fallback) (lua_isnoneornil(L, (index)) ? (fallback) : check(L, (index)))
#define luaL_argcheck(L, condition, index, complaint) \
  ((void)(luai_likely(condition) || luaL_argerror(L, (index), (complaint))))
#define luaL_argexpected(L, condition, index, expected) \
  ((void)(luai_likely(condition) || luaL_typeerror(L, (index), (expected))))

/* Metatables and metamethods */

LUALIB_API int (luaL_newmetatable)(lua_State *L, const char *name);
LUALIB_API void (luaL_setmetatable)(lua_State *L, const char *name);
LUALIB_API void *(luaL_testudata)(lua_State *L, int index, const char *name);
LUALIB_API void *(luaL_checkudata)(lua_State *L, int index, const char *name);
LUALIB_API int (luaL_getmetafield)(lua_State *L, int index, const char *name);
LUALIB_API int (luaL_callmeta)(lua_State *L, int index, const char *name);
LUALIB_API const char *(luaL_tolstring)(lua_State *L, int index, size_t *length);
LUALIB_API lua_Integer (luaL_len)(lua_State *L, int index);

#define luaL_getmetatable(L, name) (lua_getfield(L, LUA_REGISTRYINDEX, (name)))
#define luaL_typename(L, index) lua_typename(L, lua_type(L, (index)))

/* Integer arithmetic that wraps around, as Lua's does. */
#define luaL_intop(operation, left, right) ((lua_Integer)((lua_Unsigned)(left) operation(lua_Unsigned)(right)))

/* Errors and results */

LUALIB_API int (luaL_error)(lua_State *L, const char *format, ...);
LUALIB_API void (luaL_where)(lua_State *L, int level);
LUALIB_API void (luaL_traceback)(lua_State *L, lua_State *subject, const char *message, int level);
LUALIB_API int (luaL_fileresult)(lua_State *L, int succeeded, const char *name);
LUALIB_API int (luaL_execresult)(lua_State *L, int status);

#define luaL_pushfail(L) lua_pushnil(L)

/* References */

#define LUA_NOREF (-2)
#define LUA_REFNIL (-1)

LUALIB_API int (luaL_ref)(lua_State *L, int index);
LUALIB_API void (luaL_unref)(lua_State *L, int index, int reference);

/* Loading */

#define LUA_ERRFILE (LUA_ERRERR + 1)

LUALIB_API int (luaL_loadfilex)(lua_State *L, const char *path, const char *mode);
LUALIB_API int (luaL_loadbufferx)(lua_State *L, const char *chunk, size_t size, const char *name, const char *mode);
LUALIB_API int (luaL_loadstring)(lua_State *L, const char *chunk);

#define luaL_loadfile(L, path) luaL_loadfilex(L, path, NULL)
#define luaL_loadbuffer(L, chunk, size, name) luaL_loadbufferx(L, chunk, size, name, NULL)
#define luaL_dofile(L, path) (luaL_loadfile(L, path) || lua_pcall(L, 0, LUA_MULTRET, 0))
#define luaL_dostring(L, chunk) (luaL_loadstring(L, chunk) || lua_pcall(L, 0, LUA_MULTRET, 0))

/* String buffers */

typedef struct luaL_Buffer {
  char *b;     /* the bytes */
  size_t size; /* how many fit */
  size_t n;    /* how many there are */
  lua_State *L;
  union {
    LUAI_MAXALIGN;
    char b[LUAL_BUFFERSIZE];
  } init;
} luaL_Buffer;

LUALIB_API void (luaL_buffinit)(lua_State *L, luaL_Buffer *buffer);
LUALIB_API char *(luaL_buffinitsize)(lua_State *L, luaL_Buffer *buffer, size_t size);
LUALIB_API char *(luaL_prepbuffsize)(luaL_Buffer *buffer, size_t size);
LUALIB_API void (luaL_addlstring)(luaL_Buffer *buffer, const char *bytes, size_t length);
LUALIB_API void (luaL_addstring)(luaL_Buffer *buffer, const char *text);
LUALIB_API void (luaL_addvalue)(luaL_Buffer *buffer);
LUALIB_API void (luaL_addgsub)(luaL_Buffer *buffer, const char *text, const char *pattern, const char *replacement);
LUALIB_API void (luaL_pushresult)(luaL_Buffer *buffer);
LUALIB_API void (luaL_pushresultsize)(luaL_Buffer *buffer, size_t size);
LUALIB_API const char *(luaL_gsub)(lua_State *L, const char *text, const char *pattern, const char *replacement);

#define luaL_buffaddr(buffer) ((buffer)->b)
#define luaL_bufflen(buffer) ((buffer)->n)
#define luaL_addsize(buffer, count) ((buffer)->n += (count))
#define luaL_buffsub(buffer, count) ((buffer)->n -= (count))
#define luaL_prepbuffer(buffer) luaL_prepbuffsize(buffer, LUAL_BUFFERSIZE)
#define luaL_addchar(buffer, byte) \
  ((void)((buffer)->n < (buffer)->size || luaL_prepbuffsize((buffer), 1)), ((buffer)->b[(buffer)->n++] = (byte)))

/* The handles of the io library: userdata that start with this, and have the metatable of this name */

#define LUA_FILEHANDLE "FILE*"

typedef struct luaL_Stream {
  FILE *f;
  lua_CFunction closef; /* NULL once the stream is closed */
} luaL_Stream;

#ifdef LUA_COMPAT_APIINTCASTS
#define luaL_checkint(L, index) ((int)luaL_checkinteger(L, (index)))
#define luaL_optint(L, index, fallback) ((int)luaL_optinteger(L, (index), (fallback)))
#define luaL_checklong(L, index) ((long)luaL_checkinteger(L, (index)))
#define luaL_optlong(L, index, fallback) ((long)luaL_optinteger(L, (index), (fallback)))
#define luaL_checkunsigned(L, index) ((lua_Unsigned)luaL_checkinteger(L, (index)))
#define luaL_optunsigned(L, index, fallback) ((lua_Unsigned)luaL_optinteger(L, (index), (lua_Integer)(fallback)))
#endif

#ifdef __cplusplus
}
#endif

#endif
