// Lua 5.4's headers, for C++.

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
