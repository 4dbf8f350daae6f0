/* An error or a yield leaves C code as longjmp does on Windows, where `__finally` blocks run, and Microsoft's C++
   runs its destructors. The registers that a callee keeps survive it.
   skip on linux, macos: only on Windows does longjmp unwind */
#include <windows.h>

#include "test.h"

EXCEPTION_DISPOSITION finally(EXCEPTION_RECORD *record) {
  if (record->ExceptionFlags & EXCEPTION_UNWINDING) printf("unwound, by longjmp: %d\n", record->ExceptionCode == STATUS_LONGJUMP);
  return ExceptionContinueSearch;
}

/* Calls its second argument with its first, in a frame that has the handler, having spoilt what a callee keeps. */
int guarded(lua_State *L, lua_CFunction body);
__asm__(".text\n.seh_proc guarded\nguarded:\n.seh_handler finally, @unwind\n"
        "push %rsi\n.seh_pushreg %rsi\nsub $48, %rsp\n.seh_stackalloc 48\n"
        "movups %xmm9, 32(%rsp)\n.seh_savexmm %xmm9, 32\n.seh_endprologue\n"
        "xor %esi, %esi\npxor %xmm9, %xmm9\ncall *%rdx\n"
        "movups 32(%rsp), %xmm9\nadd $48, %rsp\npop %rsi\nret\n.seh_endproc");

static int fail(lua_State *L) { return luaL_error(L, "%s %d %f %s %f", "failed", 1, 2.5, "and", 3.5); }
static int pause_thread(lua_State *L) { return lua_yield(L, 0); }
static int call(lua_State *L) { return lua_call(L, 0, 0), 0; }
static int guarded_fail(lua_State *L) { return guarded(L, fail); }
static int guarded_yield(lua_State *L) { return guarded(L, pause_thread); }
static int guarded_call(lua_State *L) { return guarded(L, call); }

int main(void) {
  lua_State *L = open_state();
  REGISTER(guarded_fail), REGISTER(guarded_yield), REGISTER(guarded_call);
  run(L, "print(pcall(guarded_fail)) print(coroutine.resume(coroutine.create(guarded_yield)))\n"
         "print(pcall(guarded_call, function() guarded_call(function() error('deep', 0) end) end))");
  lua_pushcfunction(L, guarded_fail);
  register double number __asm__("xmm9") = 1.5;
  register long long word __asm__("rsi") = 7;
  __asm__ volatile("" : "+x"(number), "+r"(word));
  lua_pcall(L, 0, 0, 0);
  __asm__ volatile("" : "+x"(number), "+r"(word));
  printf("%g %lld\n", number, word);
  lua_close(L);
  return 0;
}
