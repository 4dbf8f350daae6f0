// LuaJIT's headers, for C++.

#include "lauxlib.h"
#include "lua.h"
#include "luajit.h"
#include "lualib.h"
