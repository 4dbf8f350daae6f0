-- The system can unwind from a C function that compiled code has called, through that code, to the thread's start.
-- oracle: none
-- stress: no
-- skip on linux, macos: it is about Windows' tables for unwinding

local ffi = require "ffi"
ffi.cdef [[
  typedef struct { uint64_t words[154]; } __attribute__((aligned(16))) CONTEXT;
  void RtlCaptureContext(CONTEXT *context);
  void *RtlLookupFunctionEntry(uint64_t address, uint64_t *base, void *history);
  void *RtlVirtualUnwind(uint32_t kind, uint64_t base, uint64_t address, void *entry, CONTEXT *context, void **data,
                         uint64_t *frame, void *pointers);
  void *RtlPcToFileHeader(uint64_t address, void **module);
  void *GetModuleHandleA(const char *name);
  void *VirtualAlloc(void *address, size_t size, uint32_t kind, uint32_t access);
  void GetCurrentThreadStackLimits(uint64_t *low, uint64_t *high);
]]
local C, RSP, RIP = ffi.C, 19, 31
local context, word, pointer = ffi.new "CONTEXT", ffi.new "uint64_t[2]", ffi.new "void *[1]"
C.GetCurrentThreadStackLimits(word, word + 1)
local stack_end = word[1]

-- A callback would take the compiled frames away. So machine code keeps the registers and a copy of the stack, and the
-- walk is done on that. It is: void snapshot(CONTEXT *context, void *stack_end, void *copy).
local code = "\x48\x89\xA1\x98\0\0\0" -- mov [rcx + Rsp], rsp
  .. "\x48\x89\xA9\xA0\0\0\0" -- mov [rcx + Rbp], rbp
  .. "\x48\x89\xE0" -- mov rax, rsp
  .. "\x4C\x8B\x08\x4D\x89\x08" -- again: mov r9, [rax]; mov [r8], r9
  .. "\x48\x83\xC0\x08\x49\x83\xC0\x08" -- add rax, 8; add r8, 8
  .. "\x48\x39\xD0\x72\xED\xC3" -- cmp rax, rdx; jb again; ret
local page = C.VirtualAlloc(nil, 4096, 0x3000, 0x40)
ffi.copy(page, code)
local snapshot, copy = ffi.cast("void (*)(CONTEXT *, uint64_t, void *)", page), ffi.new "uint64_t[65536]"

-- Gives the count of compiled frames, and whether the walk ended in the system's own code.
local function walk()
  local words, compiled, module = context.words, 0, nil
  local low, moved = words[RSP], tonumber(ffi.cast("intptr_t", copy)) - tonumber(words[RSP])
  words[RIP], words[RSP] = copy[0], low + moved + 8
  while words[RIP] ~= 0 do
    if words[RSP + 1] >= low and words[RSP + 1] < stack_end then words[RSP + 1] = words[RSP + 1] + moved end
    local entry = C.RtlLookupFunctionEntry(words[RIP], word, nil)
    if entry == nil or ffi.cast("intptr_t", entry) == 0 then return compiled, false end
    module = C.RtlPcToFileHeader(words[RIP], pointer)
    if tonumber(ffi.cast("intptr_t", module)) == 0 then compiled = compiled + 1 end
    C.RtlVirtualUnwind(0, word[0], words[RIP], entry, context, pointer, word + 1, nil)
  end
  return compiled, module == C.GetModuleHandleA "ntdll"
end

local function descend(depth, x)
  if depth == 0 then
    snapshot(context, stack_end, copy)
    return x
  end
  return descend(depth - 1, x * 1.5) + x
end
for _ = 1, 20000 do descend(30, 1) end
local compiled, is_whole = walk()
print(is_whole, compiled > 1 or os.getenv "PERILUNE_JIT" == "off")
