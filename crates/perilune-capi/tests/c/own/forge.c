/* A host removes the unsafe libraries, and hands out light userdata. A script can make none of its own. */
#include "test.h"

static int secret;

static int handle(lua_State *L) {
  lua_pushlightuserdata(L, &secret);
  return 1;
}

static int use(lua_State *L) {
  luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
  puts(lua_touserdata(L, 1) == &secret ? "the host's own pointer" : "a forged pointer");
  return 0;
}

int main(void) {
  lua_State *L = open_state();
  REGISTER(handle), REGISTER(use);
  run(L, "package.cpath, package.path, package.loadlib = '', '', nil\n"
         "for _, name in ipairs { 'io', 'os', 'debug', 'package' } do package.loaded[name] = nil end\n"
         "io, os, debug, package, load, dofile, loadfile = nil");
  run(L, "use(handle()) local decode = require('string.buffer').decode\n"
         "print((pcall(function() use(decode '\\4\\1\\0\\0\\0') end)))");
  lua_close(L);
  return 0;
}
