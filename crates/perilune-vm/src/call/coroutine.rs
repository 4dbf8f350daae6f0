//! Coroutines. A yield travels like an error to the `resume` that started the driver, leaving the Lua frames as they
//! are. Rust and C frames are lost on the way, so a native that lets a yield through leaves a continuation.

use super::protect::Catcher;
use super::{FRAME_PUSHED, Handler, LinkKind, Step};
use crate::object::ThreadStatus;
use crate::stack::Slot;
use crate::{Failure, Raised, Result, Status, Thread, Vm};
use perilune_bytecode::dialect::Wording;

/// The rest of a native, run in its frame after a yield or a caught error. It returns as the native would.
#[derive(Clone, Copy)]
pub struct Continuation {
    pub function: fn(&mut Vm, Status, [usize; 2]) -> Result<usize>,
    pub data: [usize; 2],
}

pub(crate) struct PendingContinuation {
    continuation: Continuation,
    /// The index of the native's base.
    base: u32,
    wanted: Option<usize>,
    is_protected: bool,
}

/// How a resumed coroutine stopped. The values are the last of its stack.
#[derive(Clone, Copy, Debug)]
pub enum Resumed {
    Yielded(usize),
    Returned(usize),
    /// The error's value is on top.
    Failed(Status),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoroutineStatus {
    Running,
    Suspended,
    Normal,
    Dead,
}

impl CoroutineStatus {
    pub fn name(self) -> &'static str {
        ["running", "suspended", "normal", "dead"][self as usize]
    }
}

impl Vm {
    pub fn coroutine_status(&self, thread: Thread) -> CoroutineStatus {
        match thread.status() {
            _ if thread == self.thread => CoroutineStatus::Running,
            ThreadStatus::Yielded => CoroutineStatus::Suspended,
            ThreadStatus::Ok if thread.has_frames() => CoroutineStatus::Normal,
            ThreadStatus::Ok if thread.top() > thread.base() => CoroutineStatus::Suspended,
            _ => CoroutineStatus::Dead,
        }
    }

    /// Moves the last `count` values of `from` to `to`, and tells whether there was room.
    #[inline(always)]
    pub fn move_values(&mut self, from: Thread, to: Thread, count: usize) -> bool {
        assert!(count <= from.top() - from.base());
        if from == to {
            return true;
        }
        if !to.reaches(to.top() + count) && !self.try_reserve_in(to, count) {
            return false;
        }
        from.set_top(from.top() - count);
        to.top().copy_down_from(from.top(), count);
        to.set_top(to.top() + count);
        self.remember(to.object());
        true
    }

    #[cold]
    fn try_reserve_in(&mut self, thread: Thread, count: usize) -> bool {
        let current = self.switch_thread(thread);
        let grown = self.try_reserve(count);
        self.switch_thread(current);
        grown
    }

    /// Starts or continues `thread` with the last `arguments` values of its stack. To start, its function lies under
    /// them. The current thread must be reachable from elsewhere, as it is when Lua code resumed it.
    #[inline]
    pub fn resume(&mut self, thread: Thread, arguments: usize) -> Resumed {
        if self.is_in_region() {
            self.resume_here(thread, arguments)
        } else {
            self.resume_on_another_stack(thread, arguments)
        }
    }

    #[inline(always)]
    fn resume_here(&mut self, thread: Thread, arguments: usize) -> Resumed {
        let (resumer, levels) = (self.switch_thread(thread), self.c_levels);
        let resumed = match self.resume_refusal(arguments) {
            Some(message) => {
                let raised = self.raise_message(Status::Runtime, message.as_bytes());
                self.refuse_resume(arguments, raised)
            }
            None => {
                self.c_levels += 1;
                self.run_coroutine(arguments)
            }
        };
        self.c_levels = levels;
        self.switch_thread(resumer);
        resumed
    }

    #[inline(never)]
    fn resume_on_another_stack(&mut self, thread: Thread, arguments: usize) -> Resumed {
        let (resumer, levels) = (self.thread, self.c_levels);
        self.change_machine_stack(move |vm| Ok(vm.resume_here(thread, arguments))).unwrap_or_else(|raised| {
            self.switch_thread(thread);
            let refused = self.refuse_resume(arguments, raised);
            self.c_levels = levels;
            self.switch_thread(resumer);
            refused
        })
    }

    #[cold]
    fn refuse_resume(&mut self, arguments: usize, raised: Raised) -> Resumed {
        self.thread.set_top(self.thread.top() - arguments);
        let failure = self.take_error(raised);
        self.push_reserved(failure.value);
        Resumed::Failed(failure.status)
    }

    #[inline]
    fn resume_refusal(&self, arguments: usize) -> Option<&'static str> {
        let too_deep = self.c_levels >= self.dialect.c_level_limit;
        match self.thread.status() {
            ThreadStatus::Ok if self.thread.has_frames() => Some(self.dialect.messages.resume_of_active_coroutine),
            ThreadStatus::Ok if self.height() == arguments => Some("cannot resume dead coroutine"),
            ThreadStatus::Failed(_) => Some("cannot resume dead coroutine"),
            _ => too_deep.then_some("C stack overflow"),
        }
    }

    #[inline(always)]
    fn run_coroutine(&mut self, arguments: usize) -> Resumed {
        let thread = self.thread;
        let unyieldable = thread.unyieldable.replace(0);
        let first = if thread.status.replace(ThreadStatus::Ok) == ThreadStatus::Ok {
            let body = thread.top() - arguments - 1;
            thread.body_slot.set(thread.index_of(body));
            self.check_c_level().and_then(|()| self.push_frame(body, LinkKind::Host)).map(|()| Step::Enter)
        } else {
            self.continue_after_yield(arguments)
        };
        self.go_on_with_coroutine(thread, first, unyieldable)
    }

    /// Runs the current thread until it stops, and gives it back its count of calls that cannot be yielded across.
    #[inline(always)]
    pub(super) fn go_on_with_coroutine(&mut self, thread: Thread, first: Result<Step>, unyieldable: u32) -> Resumed {
        let outcome = self.drive(thread.body_slot.get(), first);
        thread.unyieldable.set(unyieldable);
        match outcome {
            Ok(_) if self.is_closing_itself() => self.end_closed_coroutine(),
            Ok(count) => {
                thread.body_slot.set(0);
                let (results, _) = self.pop_frame();
                thread.set_top(results + count);
                Resumed::Returned(count)
            }
            Err(_) if self.error.status == Status::Yield => {
                thread.status.set(ThreadStatus::Yielded);
                Resumed::Yielded(thread.yielded.get() as usize)
            }
            Err(raised) => self.fail_coroutine(raised),
        }
    }

    #[cold]
    fn fail_coroutine(&mut self, raised: Raised) -> Resumed {
        if self.is_closing_itself() {
            self.take_error(raised);
            return self.end_closed_coroutine();
        }
        self.report_error();
        let failure = self.take_error(raised);
        let failure = self.as_delivered(failure);
        self.leave_failed(failure)
    }

    /// The error is pushed twice: the resumer takes one, and the other stays for closing the thread.
    pub(super) fn leave_failed(&mut self, failure: Failure) -> Resumed {
        if self.is_leaving_closed_thread() {
            // It was only on the way to its resumer, and stays normal for good, as in 5.5.0.
            self.thread.body_slot.set(0);
        } else {
            self.thread.status.set(ThreadStatus::Failed(failure.status));
        }
        self.raise_top_above_registers();
        self.push_reserved(failure.value);
        self.push_reserved(failure.value);
        Resumed::Failed(failure.status)
    }

    #[inline]
    fn continue_after_yield(&mut self, arguments: usize) -> Result<Step> {
        let thread = self.thread;
        let is_parked = thread.parked.epoch.take() == Some(self.epoch());
        if (thread.base() - 1).get().as_closure().is_some() {
            thread.restore_bar();
            thread.set_top(thread.slot_at(thread.preempted_top.get()));
            return Ok(Step::Run);
        }
        let base = thread.index_of(thread.base());
        if thread.records.borrow().continuations.last().is_some_and(|pending| pending.base == base) {
            thread.restore_bar();
            self.run_continuation(Status::Yield)
        } else if let Some(jit) =
            self.jit().filter(|_| is_parked && self.hooks_admit_compiled_code() && self.has_room_for_compiled_code())
        {
            (thread.base() - 1).copy_down_from(thread.top() - arguments, arguments);
            jit.reenter(self, arguments)
        } else if (thread.base() - 1).link().kind() == LinkKind::Call && !thread.hook.is_set() {
            let (results, _) = self.pop_frame();
            results.copy_down_from(thread.top() - arguments, arguments);
            thread.set_top(results + arguments);
            self.finish_call(results, arguments)
        } else {
            self.finish_native(arguments)
        }
    }

    fn push_continuation(&mut self, continuation: Continuation, wanted: Option<usize>, is_protected: bool) {
        let base = self.thread.index_of(self.thread.base());
        let pending = PendingContinuation { continuation, base, wanted, is_protected };
        self.thread.records.borrow_mut().continuations.push(pending);
    }

    pub(super) fn run_continuation(&mut self, status: Status) -> Result<Step> {
        let pending = self.thread.records.borrow_mut().continuations.pop().expect("the native left a continuation");
        match (pending.continuation.function)(self, status, pending.continuation.data)? {
            FRAME_PUSHED => Ok(Step::Enter),
            count => self.finish_native(count),
        }
    }

    /// A call that a native made before a yield has returned.
    pub(super) fn continue_after_call(&mut self, results: Slot) -> Result<Step> {
        let pending = self.thread.records.borrow().continuations.last().map(|last| (last.wanted, last.is_protected));
        let (wanted, is_protected) = pending.expect("only a call with a continuation can be yielded across");
        if is_protected {
            self.pop_protection();
        }
        self.adjust_results(results, wanted)?;
        self.run_continuation(Status::Yield)
    }

    /// Like [`Vm::call`], but the callee may yield or be suspended if the thread can. The native then passes the `Err`
    /// up, and `continuation` runs in its place when the callee has returned.
    pub fn call_yieldable(
        &mut self,
        arguments: usize,
        wanted: Option<usize>,
        continuation: Continuation,
    ) -> Result<usize> {
        if !self.thread.is_suspendable() || !self.in_native_frame() {
            return self.call(arguments, wanted);
        }
        self.call_with_continuation(arguments, wanted, continuation)
    }

    #[inline]
    pub(super) fn call_with_continuation(
        &mut self,
        arguments: usize,
        wanted: Option<usize>,
        continuation: Continuation,
    ) -> Result<usize> {
        self.push_continuation(continuation, wanted, false);
        let count = self.call_from_host(arguments, wanted)?;
        self.thread.records.borrow_mut().continuations.pop();
        Ok(count)
    }

    /// A protected [`Vm::call_yieldable`], for a native on a thread that can yield. The native passes every `Err` up;
    /// after an error, `continuation` gets its status, with its value on top.
    pub fn protected_call_yieldable(
        &mut self,
        arguments: usize,
        wanted: Option<usize>,
        handler: Handler,
        continuation: Continuation,
    ) -> Result<usize> {
        assert!(self.thread.is_yieldable() && self.in_native_frame());
        self.push_continuation(continuation, wanted, true);
        self.push_protection(Catcher::Continuation, self.thread.top() - arguments - 1, handler);
        let count = self.call_from_host(arguments, wanted)?;
        self.pop_protection();
        self.thread.records.borrow_mut().continuations.pop();
        Ok(count)
    }

    pub fn in_native_frame(&self) -> bool {
        (self.thread.base() - 1).get().as_native().is_some()
    }

    /// Yields the last `count` values of the current native. When the thread is resumed, `continuation` runs; without
    /// one, the native returns what `resume` passed.
    #[inline]
    pub fn yield_values(&mut self, count: usize, continuation: Option<Continuation>) -> Raised {
        if !self.thread.is_yieldable() {
            return self.refuse_yield();
        }
        if let Some(continuation) = continuation {
            self.push_continuation(continuation, None, false);
        }
        self.thread.yielded.set(count as u32);
        self.thread.hook.yielded_across.set(self.thread.index_of(self.thread.base()));
        self.raise_yield()
    }

    #[cold]
    fn refuse_yield(&mut self) -> Raised {
        let (messages, is_main) = (self.dialect.messages, self.thread == self.main_thread);
        let message = if is_main { messages.yield_from_main_thread } else { messages.yield_across_native };
        let is_built_in = self.in_native_frame() && self.current_native().data.get() == crate::NativeData::None;
        let names_caller = self.dialect.runtime_errors == Wording::Terse && is_built_in;
        if names_caller { self.error(message) } else { self.runtime_error(message) }
    }

    /// Whether a line or count hook may [`Vm::preempt`] the thread.
    pub fn can_preempt(&self) -> bool {
        self.thread.is_yieldable() && (self.thread.base() - 1).get().as_closure().is_some()
    }

    /// Yields no values from a Lua frame, which will go on with the instruction that it was about to run.
    pub fn preempt(&mut self) -> Raised {
        self.thread.preempted_top.set(self.thread.index_of(self.thread.top()));
        self.yield_values(0, None)
    }
}
