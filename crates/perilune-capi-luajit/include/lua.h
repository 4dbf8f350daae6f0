/*
 * Lua 5.1's C API with LuaJIT's additions, as Perilune provides it. Section 3 of the Lua 5.1 Reference Manual describes
 * most names here. Lua is designed by R. Ierusalimschy, L. H. de Figueiredo and W. Celes at PUC-Rio.
 */

#ifndef lua_h
#define lua_h

#include <stdarg.h>
#include <stddef.h>

#include "luaconf.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LUA_VERSION "Lua 5.1"
#define LUA_RELEASE "Lua 5.1.4"
#define LUA_VERSION_NUM 501
#define LUA_COPYRIGHT "Perilune, an implementation of " LUA_VERSION ", the language of Lua.org, PUC-Rio"
#define LUA_AUTHORS "R. Ierusalimschy, L. H. de Figueiredo, W. Celes"
#define LUA_SIGNATURE "\x1bLua"

/* Types */

typedef struct lua_State lua_State;
typedef struct lua_Debug lua_Debug;

typedef LUA_NUMBER lua_Number;
typedef LUA_INTEGER lua_Integer;

typedef int (*lua_CFunction)(lua_State *L);
typedef const char *(*lua_Reader)(lua_State *L, void *data, size_t *size);
typedef int (*lua_Writer)(lua_State *L, const void *bytes, size_t size, void *data);
typedef void *(*lua_Alloc)(void *data, void *block, size_t old_size, size_t new_size);
typedef void (*lua_Hook)(lua_State *L, lua_Debug *activation);

#define lua_Chunkreader lua_Reader
#define lua_Chunkwriter lua_Writer

#ifdef LUA_USER_H
#include LUA_USER_H
#endif

/* A cdata has the type 10, for which LuaJIT has no public name. */
#define LUA_TNONE (-1)
#define LUA_TNIL 0
#define LUA_TBOOLEAN 1
#define LUA_TLIGHTUSERDATA 2
#define LUA_TNUMBER 3
#define LUA_TSTRING 4
#define LUA_TTABLE 5
#define LUA_TFUNCTION 6
#define LUA_TUSERDATA 7
#define LUA_TTHREAD 8

/* Status codes */

#define LUA_OK 0
#define LUA_YIELD 1
#define LUA_ERRRUN 2
#define LUA_ERRSYNTAX 3
#define LUA_ERRMEM 4
#define LUA_ERRERR 5

/* States */

LUA_API lua_State *(lua_newstate)(lua_Alloc allocate, void *data);
LUA_API void (lua_close)(lua_State *L);
LUA_API lua_CFunction (lua_atpanic)(lua_State *L, lua_CFunction panic);
LUA_API const lua_Number *(lua_version)(lua_State *L);
LUA_API lua_Alloc (lua_getallocf)(lua_State *L, void **data);
LUA_API void (lua_setallocf)(lua_State *L, lua_Alloc allocate, void *data);

#define lua_open() luaL_newstate()

/* The stack. A push makes room for itself. */

#define LUA_MINSTACK 20
#define LUA_REGISTRYINDEX (-10000)
#define LUA_ENVIRONINDEX (-10001)
#define LUA_GLOBALSINDEX (-10002)
#define lua_upvalueindex(number) (LUA_GLOBALSINDEX - (number))

LUA_API int (lua_gettop)(lua_State *L);
LUA_API void (lua_settop)(lua_State *L, int index);
LUA_API int (lua_checkstack)(lua_State *L, int count);
LUA_API void (lua_pushvalue)(lua_State *L, int index);
LUA_API void (lua_insert)(lua_State *L, int index);
LUA_API void (lua_remove)(lua_State *L, int index);
LUA_API void (lua_replace)(lua_State *L, int index);
LUA_API void (lua_copy)(lua_State *L, int from, int to);
LUA_API void (lua_xmove)(lua_State *from, lua_State *to, int count);

#define lua_pop(L, count) lua_settop(L, -(count) - 1)
#define lua_getregistry(L) lua_pushvalue(L, LUA_REGISTRYINDEX)

/* Reading values */

LUA_API int (lua_type)(lua_State *L, int index);
LUA_API const char *(lua_typename)(lua_State *L, int type);
LUA_API int (lua_isnumber)(lua_State *L, int index);
LUA_API int (lua_isstring)(lua_State *L, int index);
LUA_API int (lua_iscfunction)(lua_State *L, int index);
LUA_API int (lua_isuserdata)(lua_State *L, int index);

#define lua_isnone(L, index) (lua_type(L, (index)) == LUA_TNONE)
#define lua_isnil(L, index) (lua_type(L, (index)) == LUA_TNIL)
#define lua_isnoneornil(L, index) (lua_type(L, (index)) <= LUA_TNIL)
#define lua_isboolean(L, index) (lua_type(L, (index)) == LUA_TBOOLEAN)
#define lua_islightuserdata(L, index) (lua_type(L, (index)) == LUA_TLIGHTUSERDATA)
#define lua_istable(L, index) (lua_type(L, (index)) == LUA_TTABLE)
#define lua_isfunction(L, index) (lua_type(L, (index)) == LUA_TFUNCTION)
#define lua_isthread(L, index) (lua_type(L, (index)) == LUA_TTHREAD)

LUA_API int (lua_toboolean)(lua_State *L, int index);
LUA_API lua_Number (lua_tonumber)(lua_State *L, int index);
LUA_API lua_Number (lua_tonumberx)(lua_State *L, int index, int *is_number);
LUA_API lua_Integer (lua_tointeger)(lua_State *L, int index);
LUA_API lua_Integer (lua_tointegerx)(lua_State *L, int index, int *is_number);
LUA_API const char *(lua_tolstring)(lua_State *L, int index, size_t *length);
LUA_API lua_CFunction (lua_tocfunction)(lua_State *L, int index);
LUA_API void *(lua_touserdata)(lua_State *L, int index);
LUA_API lua_State *(lua_tothread)(lua_State *L, int index);
LUA_API const void *(lua_topointer)(lua_State *L, int index);
LUA_API size_t (lua_objlen)(lua_State *L, int index);

#define lua_tostring(L, index) lua_tolstring(L, (index), NULL)
#define lua_strlen(L, index) lua_objlen(L, (index))

/* Pushing values */

LUA_API void (lua_pushnil)(lua_State *L);
LUA_API void (lua_pushboolean)(lua_State *L, int boolean);
LUA_API void (lua_pushnumber)(lua_State *L, lua_Number number);
LUA_API void (lua_pushinteger)(lua_State *L, lua_Integer integer);
LUA_API void (lua_pushstring)(lua_State *L, const char *text);
LUA_API void (lua_pushlstring)(lua_State *L, const char *bytes, size_t length);
LUA_API const char *(lua_pushfstring)(lua_State *L, const char *format, ...);
LUA_API const char *(lua_pushvfstring)(lua_State *L, const char *format, va_list arguments);
LUA_API void (lua_pushcclosure)(lua_State *L, lua_CFunction function, int upvalues);
LUA_API void (lua_pushlightuserdata)(lua_State *L, void *pointer);
LUA_API int (lua_pushthread)(lua_State *L);
LUA_API void (lua_createtable)(lua_State *L, int elements, int others);
LUA_API void *(lua_newuserdata)(lua_State *L, size_t size);

#define lua_pushliteral(L, literal) lua_pushlstring(L, "" literal, sizeof(literal) - 1)
#define lua_pushcfunction(L, function) lua_pushcclosure(L, (function), 0)
#define lua_newtable(L) lua_createtable(L, 0, 0)

/* Operators */

LUA_API int (lua_equal)(lua_State *L, int left, int right);
LUA_API int (lua_lessthan)(lua_State *L, int left, int right);
LUA_API int (lua_rawequal)(lua_State *L, int left, int right);
LUA_API void (lua_concat)(lua_State *L, int count);

/* Tables, metatables and environments */

LUA_API void (lua_gettable)(lua_State *L, int index);
LUA_API void (lua_getfield)(lua_State *L, int index, const char *name);
LUA_API void (lua_rawget)(lua_State *L, int index);
LUA_API void (lua_rawgeti)(lua_State *L, int index, int key);
LUA_API int (lua_getmetatable)(lua_State *L, int index);
LUA_API void (lua_getfenv)(lua_State *L, int index);
LUA_API int (lua_next)(lua_State *L, int index);

LUA_API void (lua_settable)(lua_State *L, int index);
LUA_API void (lua_setfield)(lua_State *L, int index, const char *name);
LUA_API void (lua_rawset)(lua_State *L, int index);
LUA_API void (lua_rawseti)(lua_State *L, int index, int key);
LUA_API int (lua_setmetatable)(lua_State *L, int index);
LUA_API int (lua_setfenv)(lua_State *L, int index);

#define lua_getglobal(L, name) lua_getfield(L, LUA_GLOBALSINDEX, (name))
#define lua_setglobal(L, name) lua_setfield(L, LUA_GLOBALSINDEX, (name))
#define lua_register(L, name, function) (lua_pushcfunction(L, (function)), lua_setglobal(L, (name)))

/* Chunks, calls and errors */

#define LUA_MULTRET (-1)

LUA_API int (lua_load)(lua_State *L, lua_Reader reader, void *data, const char *name);
LUA_API int (lua_loadx)(lua_State *L, lua_Reader reader, void *data, const char *name, const char *mode);
LUA_API int (lua_dump)(lua_State *L, lua_Writer writer, void *data);
LUA_API void (lua_call)(lua_State *L, int arguments, int results);
LUA_API int (lua_pcall)(lua_State *L, int arguments, int results, int handler);
LUA_API int (lua_cpcall)(lua_State *L, lua_CFunction function, void *data);
LUA_API int (lua_error)(lua_State *L);

/* Coroutines */

LUA_API lua_State *(lua_newthread)(lua_State *L);
LUA_API int (lua_resume)(lua_State *L, int arguments);
LUA_API int (lua_yield)(lua_State *L, int results);
LUA_API int (lua_status)(lua_State *L);
LUA_API int (lua_isyieldable)(lua_State *L);

/* The collector */

#define LUA_GCSTOP 0
#define LUA_GCRESTART 1
#define LUA_GCCOLLECT 2
#define LUA_GCCOUNT 3
#define LUA_GCCOUNTB 4
#define LUA_GCSTEP 5
#define LUA_GCSETPAUSE 6
#define LUA_GCSETSTEPMUL 7
#define LUA_GCISRUNNING 9

LUA_API int (lua_gc)(lua_State *L, int option, int data);

#define lua_getgccount(L) lua_gc(L, LUA_GCCOUNT, 0)

/* The debug interface */

#define LUA_HOOKCALL 0
#define LUA_HOOKRET 1
#define LUA_HOOKLINE 2
#define LUA_HOOKCOUNT 3
#define LUA_HOOKTAILRET 4

#define LUA_MASKCALL (1 << LUA_HOOKCALL)
#define LUA_MASKRET (1 << LUA_HOOKRET)
#define LUA_MASKLINE (1 << LUA_HOOKLINE)
#define LUA_MASKCOUNT (1 << LUA_HOOKCOUNT)

/* Beside each field is the option of lua_getinfo that fills it. */
struct lua_Debug {
  int event;
  const char *name;           /* n */
  const char *namewhat;       /* n */
  const char *what;           /* S */
  const char *source;         /* S */
  int currentline;            /* l */
  int nups;                   /* u */
  int linedefined;            /* S */
  int lastlinedefined;        /* S */
  char short_src[LUA_IDSIZE]; /* S */
  int i_ci;                   /* private */
};

LUA_API int (lua_getstack)(lua_State *L, int level, lua_Debug *activation);
LUA_API int (lua_getinfo)(lua_State *L, const char *options, lua_Debug *activation);
LUA_API const char *(lua_getlocal)(lua_State *L, const lua_Debug *activation, int number);
LUA_API const char *(lua_setlocal)(lua_State *L, const lua_Debug *activation, int number);
LUA_API const char *(lua_getupvalue)(lua_State *L, int index, int number);
LUA_API const char *(lua_setupvalue)(lua_State *L, int index, int number);
LUA_API void *(lua_upvalueid)(lua_State *L, int index, int number);
LUA_API void (lua_upvaluejoin)(lua_State *L, int index, int number, int donor, int donor_number);
LUA_API int (lua_sethook)(lua_State *L, lua_Hook hook, int mask, int count);
LUA_API lua_Hook (lua_gethook)(lua_State *L);
LUA_API int (lua_gethookmask)(lua_State *L);
LUA_API int (lua_gethookcount)(lua_State *L);

/* OpenResty's additions */

#define HAVE_LUA_EXDATA2 1
#define HAVE_LUA_RESETTHREAD 1

/* Two pointers of the host's in each thread. A new thread starts with those of the thread that made it. */
LUA_API void (lua_setexdata)(lua_State *L, void *exdata);
LUA_API void *(lua_getexdata)(lua_State *L);
LUA_API void (lua_setexdata2)(lua_State *L, void *exdata2);
LUA_API void *(lua_getexdata2)(lua_State *L);

/* Makes a thread that is not running as lua_newthread(L) would make it. */
LUA_API void (lua_resetthread)(lua_State *L, lua_State *thread);

#ifdef __cplusplus
}
#endif

#endif
