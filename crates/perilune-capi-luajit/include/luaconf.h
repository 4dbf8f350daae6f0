/*
 * The configuration of LuaJIT's C API on Perilune. It is that of LuaJIT 2.1 on a 64-bit system, and it is part of
 * the binary interface: nothing here is meant to be changed.
 */

#ifndef luaconf_h
#define luaconf_h

#include <limits.h>
#include <stddef.h>
#include <stdio.h>

#if !defined(LUA_BUILD_AS_DLL)
#define LUA_API extern
#elif defined(LUA_CORE) || defined(LUA_LIB)
#define LUA_API __declspec(dllexport)
#else
#define LUA_API __declspec(dllimport)
#endif

#define LUALIB_API LUA_API

/* Numbers */

#define LUA_NUMBER double
#define LUA_NUMBER_DOUBLE
#define LUAI_UACNUMBER double
#define LUA_NUMBER_FMT "%.14g"
#define LUA_NUMBER_SCAN "%lf"
#define LUAI_MAXNUMBER2STR 32
#define lua_number2str(buffer, n) sprintf((buffer), LUA_NUMBER_FMT, (n))

#define LUA_INTEGER ptrdiff_t
#define LUA_INTFRM_T long
#define LUA_INTFRMLEN "l"

/* Sizes */

#define LUA_IDSIZE 60
#define LUA_MAXCAPTURES 32
#define LUAI_MAXCSTACK 8000
#define LUAI_MAXSTACK 65500
#define LUAL_BUFFERSIZE BUFSIZ
#define LUAI_GCPAUSE 200
#define LUAI_GCMUL 200

/* Module paths, and the variables that override them */

#define LUA_PATH "LUA_PATH"
#define LUA_CPATH "LUA_CPATH"
#define LUA_INIT "LUA_INIT"

#define LUA_PATHSEP ";"
#define LUA_PATH_MARK "?"
#define LUA_EXECDIR "!"
#define LUA_IGMARK "-"

#ifdef _WIN32

#define LUA_DIRSEP "\\"
#define LUA_PATH_DEFAULT ".\\?.lua;!\\lua\\?.lua;!\\lua\\?\\init.lua;"
#define LUA_CPATH_DEFAULT ".\\?.dll;!\\?.dll;!\\loadall.dll"

#else

#define LUA_DIRSEP "/"

#ifdef __aarch64__
#define PERILUNE_SYSTEM_CDIR "/usr/lib/aarch64-linux-gnu/lua/5.1/"
#else
#define PERILUNE_SYSTEM_CDIR "/usr/lib/x86_64-linux-gnu/lua/5.1/"
#endif

#define LUA_PATH_DEFAULT                                                        \
  "./?.lua;/usr/local/share/lua/5.1/?.lua;/usr/local/share/lua/5.1/?/init.lua;" \
  "/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
#define LUA_CPATH_DEFAULT \
  "./?.so;/usr/local/lib/lua/5.1/?.so;" PERILUNE_SYSTEM_CDIR "?.so;/usr/local/lib/lua/5.1/loadall.so"

#endif

/* Quotes in messages */

#define LUA_QL(text) "'" text "'"
#define LUA_QS LUA_QL("%s")

#endif
