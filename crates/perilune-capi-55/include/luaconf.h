/*
 * The configuration of Perilune's C API. It is that of Lua 5.5.0 on a 64-bit system, and it is part of the binary
 * interface: nothing here is meant to be changed.
 */

#ifndef luaconf_h
#define luaconf_h

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define LUA_USE_WINDOWS
#define LUA_DL_DLL
#endif

#ifdef LUA_USE_LINUX
#define LUA_USE_POSIX
#define LUA_USE_DLOPEN
#endif

/* Linkage */

#if !defined(LUA_BUILD_AS_DLL)
#define LUA_API extern
#elif defined(LUA_CORE) || defined(LUA_LIB)
#define LUA_API __declspec(dllexport)
#else
#define LUA_API __declspec(dllimport)
#endif

#define LUALIB_API LUA_API
#ifdef __cplusplus
#define LUAMOD_API extern "C"
#else
#define LUAMOD_API LUA_API
#endif

#if defined(__GNUC__) && !defined(LUA_NOBUILTIN)
#define luai_likely(x) (__builtin_expect((x) != 0, 1))
#define luai_unlikely(x) (__builtin_expect((x) != 0, 0))
#else
#define luai_likely(x) (x)
#define luai_unlikely(x) (x)
#endif

/* Numbers: 64-bit integers and double-precision floats */

#define LUA_INT_INT 1
#define LUA_INT_LONG 2
#define LUA_INT_LONGLONG 3
#define LUA_INT_DEFAULT LUA_INT_LONGLONG
#define LUA_INT_TYPE LUA_INT_DEFAULT
#define LUA_FLOAT_FLOAT 1
#define LUA_FLOAT_DOUBLE 2
#define LUA_FLOAT_LONGDOUBLE 3
#define LUA_FLOAT_DEFAULT LUA_FLOAT_DOUBLE
#define LUA_FLOAT_TYPE LUA_FLOAT_DEFAULT
#define LUA_C89_NUMBERS 0
#define LUAI_IS32INT 1

#define LUA_INTEGER long long
#define LUAI_UACINT LUA_INTEGER
#define LUA_UNSIGNED unsigned LUAI_UACINT
#define LUA_INTEGER_FRMLEN "ll"
#define LUA_INTEGER_FMT "%" LUA_INTEGER_FRMLEN "d"
#define LUA_MAXINTEGER LLONG_MAX
#define LUA_MININTEGER LLONG_MIN
#define LUA_MAXUNSIGNED ULLONG_MAX

#define LUA_NUMBER double
#define LUAI_UACNUMBER double
#define LUA_NUMBER_FRMLEN ""
#define LUA_NUMBER_FMT "%.15g"
#define LUA_NUMBER_FMT_N "%.17g"

#define LUA_KCONTEXT intptr_t

#define l_floatatt(name) (DBL_##name)
#define l_mathop(function) function
#define l_floor(x) (floor(x))
#define l_sprintf(buffer, size, format, value) snprintf(buffer, size, format, value)

#define lua_integer2str(buffer, size, n) l_sprintf((buffer), size, LUA_INTEGER_FMT, (LUAI_UACINT)(n))
#define lua_number2strx(L, buffer, size, format, n) ((void)L, l_sprintf(buffer, size, format, (LUAI_UACNUMBER)(n)))
#define lua_pointer2str(buffer, size, pointer) l_sprintf(buffer, size, "%p", pointer)
#define lua_str2number(text, end) strtod((text), (end))
#define lua_strx2number(text, end) lua_str2number(text, end)

#ifndef lua_getlocaledecpoint
#define lua_getlocaledecpoint() (localeconv()->decimal_point[0])
#endif

/* Stores a float with an integral value in *result, if it is in range. The bounds are exact as floats. */
#define lua_numbertointeger(n, result) \
  ((n) >= (LUA_NUMBER)LUA_MININTEGER && (n) < -(LUA_NUMBER)LUA_MININTEGER && (*(result) = (LUA_INTEGER)(n), 1))

/* Sizes */

#define LUA_EXTRASPACE (sizeof(void *))
#define LUA_IDSIZE 60
#define LUAL_BUFFERSIZE 1024
#define LUAI_MAXALIGN \
  lua_Number n;       \
  double u;           \
  void *s;            \
  lua_Integer i;      \
  long l

/* Module paths */

#define LUA_PATH_SEP ";"
#define LUA_PATH_MARK "?"
#define LUA_EXEC_DIR "!"
#define LUA_IGMARK "-"

#define LUA_VDIR LUA_VERSION_MAJOR "." LUA_VERSION_MINOR

#ifdef _WIN32

#define LUA_DIRSEP "\\"
#define LUA_LDIR "!\\lua\\"
#define LUA_CDIR "!\\"
#define LUA_SHRDIR "!\\..\\share\\lua\\" LUA_VDIR "\\"

#ifndef LUA_PATH_DEFAULT
#define LUA_PATH_DEFAULT                                                                              \
  LUA_LDIR "?.lua;" LUA_LDIR "?\\init.lua;" LUA_CDIR "?.lua;" LUA_CDIR "?\\init.lua;" LUA_SHRDIR "?.lua;" \
  LUA_SHRDIR "?\\init.lua;.\\?.lua;.\\?\\init.lua"
#endif

#ifndef LUA_CPATH_DEFAULT
#define LUA_CPATH_DEFAULT \
  LUA_CDIR "?.dll;" LUA_CDIR "..\\lib\\lua\\" LUA_VDIR "\\?.dll;" LUA_CDIR "loadall.dll;.\\?.dll"
#endif

#else

#define LUA_DIRSEP "/"
#define LUA_ROOT "/usr/local/"
#define LUA_LDIR LUA_ROOT "share/lua/" LUA_VDIR "/"
#define LUA_CDIR LUA_ROOT "lib/lua/" LUA_VDIR "/"

#ifdef __aarch64__
#define PERILUNE_SYSTEM_CDIR "/usr/lib/aarch64-linux-gnu/lua/" LUA_VDIR "/"
#else
#define PERILUNE_SYSTEM_CDIR "/usr/lib/x86_64-linux-gnu/lua/" LUA_VDIR "/"
#endif

#ifndef LUA_PATH_DEFAULT
#define LUA_PATH_DEFAULT                                                                   \
  LUA_LDIR "?.lua;" LUA_LDIR "?/init.lua;" LUA_CDIR "?.lua;" LUA_CDIR "?/init.lua;"        \
           "/usr/share/lua/" LUA_VDIR "/?.lua;/usr/share/lua/" LUA_VDIR "/?/init.lua;" \
           "./?.lua;./?/init.lua"
#endif

#ifndef LUA_CPATH_DEFAULT
#define LUA_CPATH_DEFAULT \
  LUA_CDIR "?.so;" PERILUNE_SYSTEM_CDIR "?.so;/usr/lib/lua/" LUA_VDIR "/?.so;" LUA_CDIR "loadall.so;./?.so"
#endif

#endif

/* Names from earlier versions */

#define LUA_COMPAT_GLOBAL
#define lua_strlen(L, index) lua_rawlen(L, (index))
#define lua_objlen(L, index) lua_rawlen(L, (index))
#define lua_equal(L, left, right) lua_compare(L, (left), (right), LUA_OPEQ)
#define lua_lessthan(L, left, right) lua_compare(L, (left), (right), LUA_OPLT)

#endif
