/* A script decodes no light userdata until the host allows that. */
#include "test.h"

int main(void) {
  const char *forge = "local decode = require('string.buffer').decode\n"
                      "for _, bytes in ipairs { '\\3', '\\4\\1\\0\\0\\0', '\\5\\1\\0\\0\\0\\1\\0\\0\\0' } do\n"
                      "  print(pcall(decode, bytes))\n"
                      "end";
  lua_State *L = open_state();
  run(L, forge);
  lua_pushboolean(L, 1);
  lua_setfield(L, LUA_REGISTRYINDEX, "PERILUNE_DECODE_POINTERS");
  run(L, forge);
  lua_close(L);
  return 0;
}
