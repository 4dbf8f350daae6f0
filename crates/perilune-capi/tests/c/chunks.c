/* Loading, dumping, and files. */
#include <errno.h>

#include "test.h"

static const char *bytewise(lua_State *L, void *data, size_t *size) {
  const char **text = data;
  if (**text == '!') luaL_error(L, "the reader failed");
  *size = **text != 0;
  return (*text)++;
}

struct sink {
  luaL_Buffer buffer;
  int is_started;
};

static int gather(lua_State *L, const void *bytes, size_t size, void *data) {
  struct sink *sink = data;
  if (!sink->is_started++) luaL_buffinit(L, &sink->buffer);
#if LUA_VERSION_NUM >= 505
  /* A last call says that the chunk is whole. Then the stack is cut back, so the result takes the place of a nil. */
  if (!bytes) return luaL_pushresult(&sink->buffer), lua_replace(L, 1), 0;
#endif
  luaL_addlstring(&sink->buffer, bytes, size);
  return 0;
}

static int refuse(lua_State *L, const void *bytes, size_t size, void *data) { return 42; }
static int raise(lua_State *L, const void *bytes, size_t size, void *data) { return luaL_error(L, "the writer failed"); }
static int dump_badly(lua_State *L) { return load(L, ""), lua_dump(L, raise, NULL, 0); }

static void chunks(lua_State *L) {
  const char *texts[] = {"return 1 + 1", "return +", "return !", ""};
  for (int n = 0; n < 4; n++) QUERY(lua_load(L, bytewise, &texts[n], n % 2 ? NULL : "=pieces", NULL));
  lua_settop(L, 0);
  QUERY(luaL_loadstring(L, "x = = 1"));
  QUERY(luaL_loadbufferx(L, "return", 6, "=text", "b"));
  for (int strip = 0; strip <= 1; strip++) {
    struct sink sink = {.is_started = 0};
    size_t size;
#if LUA_VERSION_NUM >= 505
    lua_settop(L, 0), lua_pushnil(L), load(L, "local a = 'dumped' return a");
    INTEGER(lua_dump(L, gather, &sink, strip)), lua_rotate(L, 1, 1), INTEGER(lua_gettop(L));
#else
    lua_settop(L, 0), load(L, "local a = 'dumped' return a");
    INTEGER(lua_dump(L, gather, &sink, strip)), luaL_pushresult(&sink.buffer);
#endif
    const char *binary = lua_tolstring(L, -1, &size);
    INTEGER(size), INTEGER(luaL_loadbufferx(L, binary, size, "=binary", "t")), TEXT(lua_tostring(L, -1));
    INTEGER(luaL_loadbufferx(L, binary, size - 1, "=binary", "b")), TEXT(lua_tostring(L, -1));
    INTEGER(luaL_loadbuffer(L, binary, size, NULL)), lua_call(L, 0, 1), TEXT(lua_tostring(L, -1));
  }
  INTEGER((lua_settop(L, 1), lua_dump(L, refuse, NULL, 0)));
#if LUA_VERSION_NUM < 505
  INTEGER((lua_getglobal(L, "print"), lua_dump(L, refuse, NULL, 0)));
#endif
  ATTEMPT(dump_badly);

  run(L, "io.open('script.lua', 'w'):write('\\xEF\\xBB\\xBF#!lua\\r\\nreturn debug.getinfo(1).currentline'):close()");
  QUERY(luaL_dofile(L, "script.lua"));
  QUERY(luaL_loadfilex(L, "script.lua", "b"));
  QUERY(luaL_loadfile(L, "absent.lua"));
  QUERY(luaL_loadfile(L, NULL));
  lua_settop(L, 0);
}

static int close_stream(lua_State *L) {
  luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  printf("closing, marked closed: %d\n", stream->closef == NULL);
  return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

static int new_stream(lua_State *L) {
  luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
  stream->closef = NULL;
  luaL_setmetatable(L, LUA_FILEHANDLE);
  stream->f = tmpfile(), stream->closef = close_stream;
  return 1;
}

static int write_and_close(lua_State *L) {
  luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  lua_CFunction close = stream->closef;
  fputs("from C\n", stream->f);
  stream->closef = NULL;
  return close(L);
}

static void streams(lua_State *L) {
  REGISTER(new_stream), REGISTER(write_and_close);
  run(L, "local file = new_stream() file:write('a line\\n'):seek('set') print(io.type(file), file:read())\n"
         "print(file:close()) print(io.type(file)) new_stream() collectgarbage()\n"
         "print(write_and_close(io.open('written.txt', 'w'))) print(io.lines('written.txt')())\n"
         "print(write_and_close(io.stdout)) print(io.type(io.stdout))");
  QUERY(luaL_fileresult(L, 1, "name"));
  QUERY((errno = ENOENT, luaL_fileresult(L, 0, "name")));
  QUERY((errno = 0, luaL_fileresult(L, 0, NULL)));
  const int statuses[] = {0, 3 << 8, 9};
  for (int n = 0; n < 3; n++) QUERY((lua_settop(L, 0), errno = 0, luaL_execresult(L, statuses[n])));
  QUERY((lua_settop(L, 0), errno = ECHILD, luaL_execresult(L, -1)));
}

int main(void) {
  lua_State *L = open_state();
  chunks(L), streams(L);
  lua_close(L);
  return 0;
}
