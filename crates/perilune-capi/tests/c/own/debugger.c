/* A host offers the debugger on a socket, and a client there sets a log breakpoint while the host runs no Lua code. */
#define _DEFAULT_SOURCE
#include "test.h"

#include "perilune.h"
#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static void request(int client, const char *command, const char *arguments) {
  static int seq;
  char body[512];
  int length = sprintf(body, "{\"seq\":%d,\"type\":\"request\",\"command\":\"%s\",\"arguments\":%s}", ++seq, command, arguments);
  dprintf(client, "Content-Length: %d\r\n\r\n%s", length, body);
}

int main(void) {
  char folder[] = "/tmp/perilune-XXXXXX", script[64], arguments[256], replies[8192] = "";
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  struct stat file;
  if (!mkdtemp(folder)) return 1;
  sprintf(address.sun_path, "%s/socket", folder);
  sprintf(script, "%s/script.lua", folder);
  FILE *text = fopen(script, "w");
  fputs("local answer = 6 * 7\nreturn answer\n", text);
  fclose(text);

  lua_State *L = open_state();
  INTEGER(lua_debugwait(L, -1));
  INTEGER(lua_debuglisten(L, script) == EADDRINUSE);
  INTEGER(lua_debuglisten(L, address.sun_path));
  INTEGER(lua_debuglisten(L, address.sun_path) == EBUSY);
  INTEGER(stat(address.sun_path, &file) == 0 && (file.st_mode & 0777) == 0600);
  INTEGER(lua_debuglisten(L, NULL) == 0 && access(address.sun_path, F_OK) != 0);
  INTEGER(lua_debuglisten(L, address.sun_path));
  INTEGER(lua_debugwait(L, 0));

  int client = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connect(client, (struct sockaddr *)&address, sizeof address) != 0) return 1;
  sprintf(arguments, "{\"source\":{\"path\":\"%s\"},\"breakpoints\":[{\"line\":2,\"logMessage\":\"is {answer}\"}]}", script);
  request(client, "initialize", "{\"adapterID\":\"perilune\"}");
  request(client, "attach", "{}");
  request(client, "setBreakpoints", arguments);
  request(client, "configurationDone", "{}");
  INTEGER(lua_debugwait(L, 60000));
  INTEGER(luaL_loadfile(L, script) || lua_pcall(L, 0, 0, 0));
  lua_close(L);

  INTEGER(recv(client, replies, sizeof replies - 1, MSG_WAITALL) > 0);
  INTEGER(strstr(replies, "is 42\\n") != NULL);
  INTEGER(strstr(replies, "\"terminated\"") != NULL);
  INTEGER(remove(script) == 0 && rmdir(folder) == 0);
  return 0;
}

/* skip on windows: it has a named pipe for a socket, which debugger_pipe.c tests */
