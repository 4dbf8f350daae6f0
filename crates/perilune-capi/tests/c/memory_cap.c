/* A host that caps a state through its lua_Alloc: all that a script makes grow is within the cap, and garbage never
   makes it run out. Valgrind's own memory would count as resident. (stress: no, valgrind: no) */

#ifdef _WIN32
#define PSAPI_VERSION 2
#include <windows.h>
#include <psapi.h>

/* The peak in KiB, as POSIX gives it. */
struct rusage { long ru_maxrss; };
enum { RUSAGE_SELF };
static void getrusage(int who, struct rusage *usage) {
  PROCESS_MEMORY_COUNTERS counters;
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  usage->ru_maxrss = counters.PeakWorkingSetSize / 1024;
}
/* No device is endless, so a file that is larger than the cap stands for one. */
#define ZEROES "(function() local f = io.tmpfile() f:seek('set', 64 << 20) f:write 'x' f:seek 'set' return f end)()"
#else
#include <sys/resource.h>
#define ZEROES "io.open('/dev/zero')"
#endif

#include "test.h"

enum { KIB = 1024, MIB = KIB * KIB };

static size_t used, cap;

static void *allocate(void *data, void *block, size_t old_size, size_t size) {
  if (!block) old_size = 0;
  if (size == 0) {
    free(block);
    used -= old_size;
    return NULL;
  }
  if (size > old_size && size - old_size > cap - used) return NULL;
  block = realloc(block, size);
  if (block) used += size - old_size;
  return block;
}

static void run_capped(size_t bytes, const char *name, const char *code) {
  cap = bytes;
  lua_State *L = lua_newstate(allocate, NULL);
  luaL_openlibs(L);
  int status = luaL_dostring(L, code);
  printf("%s in %zu KiB: %s\n", name, bytes / KIB, status ? lua_tostring(L, -1) : "done");
  lua_close(L);
  if (used) printf("%zu bytes were not freed\n", used);
}

static const char GARBAGE[] =
    "local list = {} for i = 1, 200 do list[i] = i end\n"
    "local f = io.tmpfile(); f:write(('x'):rep(500), '\\n')\n"
    "for _, case in ipairs {\n"
    "  function() return table.concat(list, ',') end,\n"
    "  function() return table.pack(table.unpack(list)) end,\n"
    "  function() local t = {} for i = 1, 50 do table.insert(t, i) end end,\n"
    "  function() return table.move(list, 1, 200, 1, {}) end,\n"
    "  function() return coroutine.create(print) end,\n"
    "  function() return coroutine.wrap(function() end)() end,\n"
    "  function() f:seek 'set' return assert(f:read 'l') end,\n"
    "  function() return os.date '*t' end,\n"
    "  function() return tostring {} end,\n"
    "  function(i) return ('%d %s'):format(i, ('y'):rep(99)) end,\n"
    "  function(i) for w in ('a b ' .. i):gmatch '%w+' do end end,\n"
    "  function(i) return ('a'):find('%d' .. i) end,\n"
    "  function(i) return assert(load('return ' .. i)) end,\n"
    "  function() return debug.traceback() end,\n"
    "  function() return utf8.char(table.unpack(list)) end,\n"
    "  function(i) G = { i, { x = i }, function() return i end } end,\n"
    "  function(i) assert(select(2, pcall(string.rep)):find 'bad argument') end,\n"
    "} do for i = 1, 4000 do case(i) end end";

#define HOARD(item) "local all = {} for i = 1, 1e9 do all[i] = " item " end"

static const char *const HOARDERS[][2] = {
    {"a substitution", "('y'):rep(1000):gsub('.', ('x'):rep(1e6))"},
    {"nested buffers", "local s = ('x'):rep(4e6) local function f() ('ab'):gsub('.', function(c) return c == 'a' and s or f() end) end f()"},
    {"a whole file", ZEROES ":read 'a'"},
    {"a line", ZEROES ":read 'l'"},
    {"a reader", "local n = 0 error(select(2, load(function() n = n + 1 return 'x' .. n .. ' = 1 ' end)), 0)"},
    {"bytecode", "local s = ('x = x + 1 '):rep(1e4) " HOARD("load(s) or error('not enough memory', 0)")},
    {"feedback", "local s = ('_G.x = type(_G.x) '):rep(1e3) local function ran(f) f() return f end "
                 HOARD("ran(load(s) or error('not enough memory', 0))")},
    {"names of chunks", "local s = ('x'):rep(1e5) " HOARD("(load('return function() end', s .. i) or error('not enough memory', 0))()")},
    {"short strings", HOARD("'s' .. i")},
    {"protected calls", "local function f(n) if n > 0 then pcall(f, n - 1) else coroutine.yield() end end "
                        "local function started() local co = coroutine.wrap(f) co(150) return co end " HOARD("started()")},
};

int main(void) {
  run_capped(128 * KIB, "a small script", "assert(('%d'):format(#table.concat { 1, 2, 3 }) == '3')");
  for (size_t bytes = 160 * KIB; bytes < 2 * MIB; bytes = bytes * 3 / 2) run_capped(bytes, "garbage", GARBAGE);
  run_capped(16 * MIB, "large garbage",
             "local kept = ('k'):rep(3e6) for i = 1, 20 do local _ = kept:upper():reverse() for j = 1, 2e4 do G = { j } end end");

  struct rusage before, after;
  getrusage(RUSAGE_SELF, &before);
  for (size_t index = 0; index < sizeof HOARDERS / sizeof *HOARDERS; index++)
    run_capped(16 * MIB, HOARDERS[index][0], HOARDERS[index][1]);
  getrusage(RUSAGE_SELF, &after);
  INTEGER(after.ru_maxrss - before.ru_maxrss < 2 * 16 * KIB);
  return 0;
}
