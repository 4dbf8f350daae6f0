//! Closing a thread: from outside, or from within.
//!
//! A thread that closes itself has Rust, C and machine frames waiting on it. So it closes its variables where it is,
//! and then leaves those frames as an abort would, which ends where the thread was entered.

use super::{Handler, Resumed};
use crate::object::ThreadStatus;
use crate::{Failure, Raised, Result, Status, Thread, Value, Vm};

/// The thread that has closed itself, and the status of the error with which it ends, whose value is the abort's.
#[derive(Clone, Copy)]
pub(crate) struct ClosedThread {
    thread: Thread,
    status: Option<Status>,
    /// That of the error from which its outermost protected call was recovering.
    earlier: Option<Status>,
}

impl Vm {
    /// Unwinds a thread that is not running, closing its pending variables, and leaves it empty. Fails with the error
    /// that had ended it, or that a `__close` raised.
    pub fn close_thread(&mut self, thread: Thread) -> Result<(), Failure> {
        let failure = match thread.status() {
            ThreadStatus::Failed(status) => Some(Failure { status, value: (thread.top() - 1).get() }),
            _ => None,
        };
        self.close_thread_after(thread, failure)
    }

    /// Like [`Vm::close_thread`], given the error that ended the thread.
    pub fn close_thread_after(&mut self, thread: Thread, mut failure: Option<Failure>) -> Result<(), Failure> {
        let current = self.switch_thread(thread);
        thread.status.set(ThreadStatus::Ok);
        let bottom = thread.start.get() + 1;
        thread.base.set(bottom);
        thread.parked.epoch.set(None);
        thread.only_suspends.set(false);
        thread.ending_frame.set(0);
        // As in 5.4.8, a thread that has died in its hook gets no more events.
        thread.hook.unwind_to(0, thread.hook.blocked.get());
        thread.records.borrow_mut().protections.clear();
        thread.records.borrow_mut().continuations.clear();
        self.close_upvalues(bottom);
        let given = failure.unwrap_or(Failure { status: Status::Runtime, value: Value::NIL });
        let consumed = self.height();
        thread.body_slot.set(thread.index_of(bottom));
        let outcome = self.protect_with(Handler::None, consumed, |vm| vm.close_with_error(1, given));
        failure = if self.is_closing_itself() { self.end_closing_in_call() } else { outcome.err().or(failure) };
        thread.body_slot.set(0);
        thread.set_top(thread.base());
        thread.pinned_size.set(0);
        self.end_stack_overflow();
        self.switch_thread(current);
        failure.map_or(Ok(()), Err)
    }

    /// Closes the running thread and ends it: with no results, or with the error of a `__close`.
    #[cold]
    pub fn close_running_thread(&mut self) -> Raised {
        let thread = self.thread;
        if thread == self.main_thread {
            return self.error("cannot close main thread");
        } else if thread.body_slot.get() == 0 || thread.status() != ThreadStatus::Ok || self.is_inside_collection() {
            // The abort would have nowhere to end, or would cancel finalizers that cannot wait.
            return self.error("cannot close a running coroutine");
        }
        let mut failure = None;
        let ending_frame = thread.ending_frame.replace(thread.index_of(thread.base()));
        self.close_upvalues(thread.slot_at(1));
        while !self.is_aborting()
            && let Some(slot) = self.take_variable_to_close(1)
        {
            let error = failure.map_or(Value::NIL, |failure: Failure| failure.value);
            let index = thread.index_of(slot);
            // The error waits on the stack, where it stays alive whatever `__close` does with its argument.
            let outcome = self.protect(|vm| {
                vm.push(error)?;
                vm.close_variable(thread.slot_at(index), error).map(|()| _ = vm.pop())
            });
            failure = outcome.err().or(failure);
        }
        thread.ending_frame.set(ending_frame);
        if self.has_host_protection() {
            // That code may go on, and return to compiled code, which looks for no abort.
            self.disturb();
        }
        if self.is_aborting() {
            return self.resume_abort();
        }
        let raised = self.abort(failure.map_or(Value::NIL, |failure| failure.value));
        self.error.closed_thread =
            Some(ClosedThread { thread, status: failure.map(|failure| failure.status), earlier: None });
        raised
    }

    /// Whether the running thread has closed itself, and is on its way out.
    #[inline]
    pub(super) fn is_closing_itself(&self) -> bool {
        self.error.closed_thread.is_some_and(|closed| closed.thread == self.thread)
    }

    /// Like [`Vm::is_closing_itself`], of any thread. C code may have used the state of one that waits for this one.
    #[inline]
    pub fn is_leaving_closed_thread(&self) -> bool {
        self.error.closed_thread.is_some()
    }

    /// For after finalizers have run, since one may have closed the thread.
    #[inline]
    pub fn leave_if_closed(&mut self) -> Result<()> {
        if self.is_leaving_closed_thread() { Err(self.resume_abort()) } else { Ok(()) }
    }

    /// Runs a host's protected call on a thread that was idle. If the thread closes itself, the call ends with an empty
    /// stack, and fails only with the error of a `__close`. That goes where the function was, over `kept` values.
    #[cold]
    pub fn call_on_idle_thread(
        &mut self,
        kept: usize,
        call: impl FnOnce(&mut Vm) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let thread = self.thread;
        let body_slot = thread.body_slot.replace(thread.index_of(thread.base()));
        let outcome = call(self);
        thread.body_slot.set(body_slot);
        if !self.is_closing_itself() {
            return outcome;
        }
        let failure = self.end_closing_in_call();
        self.close_thread_after(thread, failure).inspect_err(|failure| {
            // The first of them is what closing a thread leaves.
            if self.try_reserve(kept + 1) {
                (0..kept).for_each(|index| self.push_reserved(if index == 0 { failure.value } else { Value::NIL }));
            }
        })
    }

    /// Notes that a `__close`, which the outermost protected call gave `failure`, has not returned.
    pub(super) fn note_unfinished_closing(&mut self, failure: Failure) {
        if let Some(closed) = self.error.closed_thread.as_mut().filter(|_| !failure.value.is_nil()) {
            closed.earlier = Some(failure.status);
        }
    }

    fn end_closing(&mut self) -> Option<Failure> {
        let (closed, value) = (self.error.closed_thread.take()?, self.error.abort.take()?);
        Some(Failure { status: closed.status?, value })
    }

    /// As in 5.5.0, an earlier error keeps its status and loses its value.
    fn end_closing_in_call(&mut self) -> Option<Failure> {
        let earlier = self.error.closed_thread?.earlier;
        self.end_closing().or(earlier.map(|status| Failure { status, value: Value::NIL }))
    }

    #[cold]
    pub(super) fn end_closed_coroutine(&mut self) -> Resumed {
        let failure = self.end_closing();
        match self.close_thread_after(self.thread, failure) {
            Ok(()) => Resumed::Returned(0),
            Err(failure) => self.leave_failed(failure),
        }
    }
}
