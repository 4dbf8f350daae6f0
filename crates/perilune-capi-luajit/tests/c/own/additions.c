/* The additions from 5.2, and geometry, are there only when the environment asks for them. */

#include "test.h"

static void look(void) {
  lua_State *L = open_state();
  run(L, "return #setmetatable({}, { __len = function() return 7 end }), type(table.pack), type(math.vector3)");
  show(L, "has");
  lua_close(L);
}

int main(void) {
  look();
  putenv("PERILUNE_LUA52COMPAT=1");
  look();
  putenv("PERILUNE_GEOMETRY=1");
  look();
  return 0;
}
