/* An exception of Microsoft's C++ becomes an error, and is destroyed. It is thrown as that compiler's code would.
   skip on linux, macos: that compiler is only for Windows */
#include <windows.h>

#include "test.h"

extern char __ImageBase;
#define OFFSET(address) (DWORD)((char *)(address) - &__ImageBase)

static int destroyed;
static void destroy(int *object) { destroyed += *object; }

static int throw_object(lua_State *L) {
  static struct { void *table, *spare; char name[16]; } descriptor = {.name = ".?AVfailure@@"};
  static DWORD type[7], types[2], facts[4];
  int object = 1;
  type[1] = OFFSET(&descriptor);
  types[0] = 1, types[1] = OFFSET(type);
  facts[1] = OFFSET(destroy), facts[3] = OFFSET(types);
  ULONG_PTR arguments[] = {0x19930520, (ULONG_PTR)&object, (ULONG_PTR)facts, (ULONG_PTR)&__ImageBase};
  RaiseException(0xE06D7363, EXCEPTION_NONCONTINUABLE, 4, arguments);
  return 0;
}

static int call(lua_State *L) { return lua_call(L, 0, 0), 0; }

int main(void) {
  lua_State *L = open_state();
  lua_register(L, "throw_object", throw_object), lua_register(L, "call", call);
  run(L, "print(pcall(throw_object)) print(pcall(call, function() call(throw_object) end))");
  INTEGER(destroyed);
  lua_close(L);
  return 0;
}
