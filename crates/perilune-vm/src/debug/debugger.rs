//! What the VM knows of a debugger. Every call to it is on a path that is already cold.

use crate::{Failure, Proto, Result, Status, Thread, Value, Vm};

/// The functions of a debugger. All but `loaded` are called at safepoints, above the current frame's values and with the
/// thread's hook blocked, so they may run Lua code.
pub struct Debugger {
    /// A chunk has been loaded. This must not collect.
    pub loaded: fn(&mut Vm, Proto),
    /// The current frame is about to run an instruction that has a trap.
    pub trapped: fn(&mut Vm) -> Result<()>,
    /// For [`Reason::Debugger`](crate::interrupt::Reason::Debugger).
    pub interrupted: fn(&mut Vm) -> Result<()>,
    /// A runtime error is about to end frames of the current thread, which are still as they were at the throw.
    pub failed: fn(&mut Vm, Value),
}

impl Vm {
    /// Every function that has not been collected. They are good until the next safepoint.
    pub fn all_protos(&mut self) -> Vec<Proto> {
        self.release_some_owners(usize::MAX);
        // SAFETY: the list has only prototypes, and none that a collection has found dead.
        self.collector.owners.protos.iter().map(|object| unsafe { object.cast() }).collect()
    }

    /// Every thread that has an active function and has not been collected. They are good until the next safepoint.
    pub fn threads_with_frames(&mut self) -> Vec<Thread> {
        self.release_some_owners(usize::MAX);
        self.collector.owners.all_threads().filter(|thread| thread.has_frames()).collect()
    }

    /// Keeps the top, which may mark the end of an open list, and hides `call` from the thread's hook.
    fn call_debugger(&mut self, call: impl FnOnce(&mut Vm, &Debugger) -> Result<()>) -> Result<()> {
        let Some(debugger) = self.handlers.debugger else { return Ok(()) };
        let (thread, top) = (self.thread, self.thread.top());
        self.raise_top_above_registers();
        thread.set_top(top.max(thread.top()));
        let top = thread.index_of(top);
        let outcome = thread.hook.unseen(|| call(self, debugger));
        thread.set_top(thread.slot_at(top));
        // What it has run may have met the deadline.
        if self.is_aborting() { Err(self.resume_abort()) } else { outcome }
    }

    #[cold]
    pub(crate) fn report_trap(&mut self) -> Result<()> {
        self.call_debugger(|vm, debugger| (debugger.trapped)(vm))
    }

    #[cold]
    pub(crate) fn report_interrupt(&mut self) -> Result<()> {
        self.disturb();
        self.call_debugger(|vm, debugger| (debugger.interrupted)(vm))
    }

    /// Shows the pending error to the debugger, if there is one, and leaves it pending.
    #[inline]
    pub(crate) fn report_error(&mut self) {
        if self.handlers.debugger.is_some() {
            self.report_error_to_debugger();
        }
    }

    #[cold]
    fn report_error_to_debugger(&mut self) {
        if self.error.status != Status::Runtime || self.error.is_handled {
            return;
        }
        let (value, foreign) = (self.error.value, self.error.foreign.take());
        let outcome = self.call_debugger(|vm, debugger| {
            vm.push_reserved(value);
            (debugger.failed)(vm, value);
            Ok(())
        });
        if outcome.is_ok() {
            let _ = self.raise_failure(Failure { status: Status::Runtime, value });
            self.error.foreign = foreign;
        }
    }
}
