/* A host offers the debugger on a named pipe, and a client there sets a log breakpoint.
   skip on linux, macos: they have a Unix socket, which debugger.c tests */
#include "test.h"

#include "perilune.h"
#include <errno.h>

#define PIPE "\\\\.\\pipe\\perilune-c-test"

static void request(FILE *client, const char *command, const char *arguments) {
  static int seq;
  char body[512];
  int length = sprintf(body, "{\"seq\":%d,\"type\":\"request\",\"command\":\"%s\",\"arguments\":%s}", ++seq, command, arguments);
  fprintf(client, "Content-Length: %d\r\n\r\n%s", length, body);
  fflush(client);
}

int main(void) {
  char replies[8192] = "";
  FILE *text = fopen("script.lua", "w");
  fputs("local answer = 6 * 7\nreturn answer\n", text);
  fclose(text);

  lua_State *L = open_state(), *other = open_state();
  INTEGER(lua_debuglisten(L, PIPE));
  INTEGER(lua_debuglisten(L, PIPE) == EBUSY);
  INTEGER(lua_debuglisten(other, PIPE) == EADDRINUSE);
  INTEGER(lua_debuglisten(L, NULL) == 0 && !fopen(PIPE, "r+b"));
  INTEGER(lua_debuglisten(L, "perilune-c-test"));
  INTEGER(lua_debugwait(L, 0));

  FILE *client = fopen(PIPE, "r+b");
  if (!client) return 1;
  request(client, "initialize", "{\"adapterID\":\"perilune\"}");
  request(client, "attach", "{}");
  request(client, "setBreakpoints", "{\"source\":{\"path\":\"script.lua\"},\"breakpoints\":[{\"line\":2,\"logMessage\":\"is {answer}\"}]}");
  request(client, "configurationDone", "{}");
  INTEGER(lua_debugwait(L, 60000));
  INTEGER(luaL_loadfile(L, "script.lua") || lua_pcall(L, 0, 0, 0));
  lua_close(L), lua_close(other);

  INTEGER(fread(replies, 1, sizeof replies - 1, client) > 0);
  INTEGER(strstr(replies, "is 42\\n") != NULL);
  INTEGER(strstr(replies, "\"terminated\"") != NULL);
  return 0;
}
