/* Fibers, for the tests of calls on several C stacks. */

#ifdef _WIN32

#include <windows.h>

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
