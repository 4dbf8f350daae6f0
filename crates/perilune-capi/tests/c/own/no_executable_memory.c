/* Where the system refuses executable memory, the interpreter runs. Wine has no policy for that, so the function that
   would be refused is replaced, in the imports of whatever holds the API.
   skip on linux, macos: it changes a table of imports, which only Windows has */
#include <windows.h>

#include "test.h"

static BOOL(WINAPI *protect)(void *, SIZE_T, DWORD, DWORD *);
static int refusals;

static BOOL WINAPI refuse_execution(void *start, SIZE_T size, DWORD access, DWORD *old) {
  if (access < PAGE_EXECUTE) return protect(start, size, access, old);
  refusals++;
  SetLastError(ERROR_ACCESS_DENIED);
  return FALSE;
}

static void replace_in(char *module) {
  IMAGE_NT_HEADERS *headers = (void *)(module + ((IMAGE_DOS_HEADER *)module)->e_lfanew);
  DWORD imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress, old;
  for (IMAGE_IMPORT_DESCRIPTOR *library = (void *)(module + imports); imports && library->Name; library++)
    for (void **slot = (void **)(module + library->FirstThunk); *slot; slot++)
      if (*slot == protect && protect(slot, sizeof *slot, PAGE_READWRITE, &old)) *slot = refuse_execution;
}

int main(void) {
  protect = (void *)GetProcAddress(GetModuleHandleA("kernel32"), "VirtualProtect");
  replace_in((char *)GetModuleHandleA(NULL)), replace_in((char *)GetModuleHandleA("lua54.dll"));
  lua_State *L = open_state();
  run(L, "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
         "local sum = 0 for i = 1, 3e5 do sum = sum + i % 7 end print(fib(24), sum)");
  INTEGER(refusals > 0 || !strcmp(getenv("PERILUNE_JIT"), "off"));
  lua_close(L);
  return 0;
}

/* stress: no */
