/* Fibers, for the tests of calls on several C stacks. */

#ifdef _WIN32

#pragma push_macro("TEXT")
#undef TEXT
#include <windows.h>
#pragma pop_macro("TEXT")

/* GCC 12 takes the reading of the current fiber for that of an empty array. */
#pragma GCC diagnostic ignored "-Warray-bounds"

typedef struct Fiber {
  void *context, *resumer;
  struct Fiber *outer;
  void (*body)(void *);
  void *argument;
  int has_ended;
} Fiber;

static Fiber *running_fiber;

static inline void pause_fiber(void) { SwitchToFiber(running_fiber->resumer); }

static inline void WINAPI run_fiber_body(void *argument) {
  Fiber *fiber = argument;
  fiber->body(fiber->argument);
  fiber->has_ended = 1;
  pause_fiber();
}

/* Windows makes the stack itself, with a guard. */
static inline void start_fiber(Fiber *fiber, void *stack, size_t size, void (*body)(void *), void *argument) {
  *fiber = (Fiber){.body = body, .argument = argument, .context = CreateFiberEx(0, size, 0, run_fiber_body, fiber)};
}

/* Runs the fiber until it pauses or ends. */
static inline void resume_fiber(Fiber *fiber) {
  fiber->outer = running_fiber;
  running_fiber = fiber;
  fiber->resumer = IsThreadAFiber() ? GetCurrentFiber() : ConvertThreadToFiber(NULL);
  SwitchToFiber(fiber->context);
  running_fiber = fiber->outer;
  if (fiber->has_ended) DeleteFiber(fiber->context);
}

static inline void *guarded_stack(size_t size) { return NULL; }

#else

#include <sys/mman.h>
#include <ucontext.h>

/* musl declares the functions for contexts, and has none. These do as much as is needed here. */
#if defined(__linux__) && !defined(__GLIBC__) && defined(__x86_64__)
#define ucontext_t Context
#define getcontext(context)
#define makecontext(context, body, count) make_context(context, body)
#define swapcontext swap_context

typedef struct Context {
  void **top;
  stack_t uc_stack;
  struct Context *uc_link;
} Context;

__attribute__((naked)) static void swap_context(Context *from, Context *to) {
  __asm__("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; mov %rsp, (%rdi); mov (%rsi), %rsp;"
          "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

/* It finds the body in `rbx`, the context in `r12`, its link in `r13`, and `swap_context` in `r14`. */
__attribute__((naked)) static void begin_context(void) {
  __asm__(".cfi_undefined rip; call *%rbx; mov %r12, %rdi; mov %r13, %rsi; call *%r14");
}

static inline void make_context(Context *context, void (*body)(void)) {
  void *saved[] = {NULL, swap_context, context->uc_link, context, body, NULL, begin_context};
  size_t end = ((size_t)context->uc_stack.ss_sp + context->uc_stack.ss_size) & -16;
  context->top = __builtin_memcpy((char *)end - sizeof saved, saved, sizeof saved);
}
#endif

typedef struct Fiber {
  ucontext_t context, resumer;
  struct Fiber *outer;
  void (*body)(void *);
  void *argument;
  int has_ended;
} Fiber;

static Fiber *running_fiber;

static inline void run_fiber_body(void) {
  Fiber *fiber = running_fiber;
  fiber->body(fiber->argument);
  fiber->has_ended = 1;
}

static inline void start_fiber(Fiber *fiber, void *stack, size_t size, void (*body)(void *), void *argument) {
  *fiber = (Fiber){.body = body, .argument = argument};
  getcontext(&fiber->context);
  fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
  fiber->context.uc_link = &fiber->resumer;
  makecontext(&fiber->context, run_fiber_body, 0);
}

/* Runs the fiber until it pauses or ends. */
static inline void resume_fiber(Fiber *fiber) {
  fiber->outer = running_fiber;
  running_fiber = fiber;
  swapcontext(&fiber->resumer, &fiber->context);
  running_fiber = fiber->outer;
}

static inline void pause_fiber(void) { swapcontext(&running_fiber->context, &running_fiber->resumer); }

/* A stack beneath which any access faults. */
static inline void *guarded_stack(size_t size) {
  const size_t guard = 1 << 20;
  char *pages = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + guard, size, PROT_READ | PROT_WRITE);
  return pages + guard;
}

#endif
