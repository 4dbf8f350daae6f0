/* A host of LuaJIT's, whose one module is bytecode in the program itself. */

#include <lauxlib.h>
#include <lualib.h>

int main(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  return luaL_dostring(L, "print(require 'linked')");
}
