//! Where a profiler may look at the stack.
//!
//! Safepoints alone would give a function's time to its caller or its callee. So while an interrupt is pending, the
//! observer is also called wherever the owner of the time changes. It only looks: these are not safepoints.

use crate::{Native, Vm};

/// Whose time has just passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spender {
    CurrentFrame,
    /// The current frame, which is compiled.
    CompiledFrame,
    /// The current frame has only just been pushed.
    Caller,
    /// A native that the current frame called with no frame of its own.
    Leaf(Native),
    Collector,
    Compiler,
}

/// It may read frames and allocate. It must not use the stack, call Lua, or poll.
pub type SampleObserver = fn(&mut Vm, Spender);

impl Vm {
    /// Lets a profiler charge the samples that have come since the last offer. The thread's instruction is current.
    #[inline]
    pub fn offer_sample(&mut self, spender: Spender) {
        if self.interrupts.any_pending() {
            self.call_sample_observer(spender);
        }
    }

    #[cold]
    fn call_sample_observer(&mut self, spender: Spender) {
        if let Some(observer) = self.handlers.sample_observer {
            observer(self, spender);
        }
    }

    /// Charges the time of `work` to `spender`.
    #[inline]
    pub fn spend<T>(&mut self, spender: Spender, work: impl FnOnce(&mut Vm) -> T) -> T {
        self.offer_sample(Spender::CurrentFrame);
        let result = work(self);
        self.offer_sample(spender);
        result
    }
}
