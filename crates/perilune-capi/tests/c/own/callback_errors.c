/* After an error in an FFI callback, C code may finish by itself. A loop that never would is left. */
#include "test.h"

static int finished;

static void call_thrice(int (*callback)(void)) {
  for (int turn = 0; turn < 3; turn++) callback();
  finished++;
}

static void call_until_true(int (*callback)(void)) {
  while (!callback()) continue;
  finished++;
}

static int loop_in_module(lua_State *L) {
  call_until_true((int (*)(void))(size_t)luaL_checkinteger(L, 1));
  return 0;
}

int main(void) {
  lua_State *L = open_state();
  luaL_requiref(L, "ffi", luaopen_ffi, 1);
  for (int index = 0; index < 2; index++) {
    load(L, "local loop = ffi.cast('void (*)(int (*)(void))', ...)\n"
            "print(pcall(loop, function() error('from the callback', 0) end))\n"
            "print(pcall(loop, function() return 1 end))");
    lua_pushlightuserdata(L, index == 0 ? (void *)call_thrice : (void *)call_until_true);
    lua_call(L, 1, 0);
    INTEGER(finished);
  }
  REGISTER(loop_in_module);
  run(L, "local callback = ffi.cast('int (*)(void)', function() error('from a module', 0) end)\n"
         "print(pcall(loop_in_module, tonumber(ffi.cast('intptr_t', callback))))");
  lua_close(L);
  return 0;
}
