// Lua 5.5's headers, for C++.

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
