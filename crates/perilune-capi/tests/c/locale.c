/* The locale is set by the host, before or after it makes a state, or for one thread, or by a script.
   needs: locales, valgrind: no */
#include <locale.h>

#include "test.h"

#ifdef _WIN32
#define GERMAN "German_Germany.1252"
#else
#define GERMAN "de_DE.ISO-8859-1"
#endif

static const char *OBSERVE =
    "local function less(a, b) return a < b end\n"
    "function observe(label)\n"
    "  print(label, 1.5, 2.0, 1.5 .. '', table.concat { 0.25 }, 1e100, -0.0)\n"
    "  print(('%.1f %g %s %q %#.1f %a %5.2e'):format(1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5))\n"
    "  print(tonumber '1,5', tonumber '1.5', tonumber '0x1,8p1', tonumber '1,5.', tonumber(('%.2f'):format(1.5)))\n"
    "  print(pcall(function() return '1,5' + 1, math.floor '2,5', load 'return 1.5, 2' () end))\n"
    "  io.write(1.5, ' ', 2.0, '\\n')\n"
    "  local file = io.tmpfile() file:write(2.5, ' 3.5') file:seek 'set' print(file:read('n', 'n')) file:close()\n"
    "  print(('\\xe4'):upper():byte(), ('\\xc4'):lower():byte(), ('\\xe4'):find '%a', #('%q'):format '\\x85')\n"
    "  local words = { 'b', 'A', 'a', 'B', 'a\\0B', 'a\\0a' } table.sort(words)\n"
    "  local count = 0 for _ = 1, 3000 do count = count + (less('a', 'B') and 1 or 0) end\n"
    "  print(table.concat(words, ' '):gsub('%z', '0'), count)\n"
    "end";

static void observe(lua_State *L, const char *label) {
  lua_getglobal(L, "observe");
  lua_pushstring(L, label);
  lua_call(L, 1, 0);
  lua_pushnumber(L, 0.5);
  printf("%s %s %zu\n", lua_tostring(L, 1), lua_pushfstring(L, "%f", 0.5), lua_stringtonumber(L, "0,5"));
  lua_settop(L, 0);
}

static lua_State *observer(void) {
  lua_State *L = open_state();
  run(L, OBSERVE);
  return L;
}

int main(void) {
  lua_State *early = observer();
  observe(early, "C");
  if (!setlocale(LC_ALL, GERMAN)) return 1;
  lua_State *late = observer();
  observe(early, "set after");
  observe(late, "set before");
  run(early, "os.setlocale 'C'");
  observe(late, "reset by another state");
  for (int index = 0; index < 3; index++) {
    const char *category = (const char *[]){"collate", "ctype", "numeric"}[index];
    run(early, lua_pushfstring(late, "os.setlocale 'C' assert(os.setlocale('" GERMAN "', '%s'))", category));
    observe(early, category);
  }
  setlocale(LC_ALL, "C");
#ifdef _WIN32
  _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
  setlocale(LC_ALL, GERMAN);
  observe(early, "one thread's");
#else
  locale_t german = newlocale(LC_ALL_MASK, GERMAN, NULL);
  uselocale(german);
  observe(early, "one thread's");
  uselocale(LC_GLOBAL_LOCALE);
  freelocale(german);
#endif
  lua_close(early), lua_close(late);
  return 0;
}
