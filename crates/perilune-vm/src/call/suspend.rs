//! Suspensions: yields that go all the way to the host, through every coroutine in between.
//!
//! A host that runs a thread may take control back at the end of a time slice, or to wait for a future. Lua code must
//! not notice, even if that thread has resumed others. So each native that resumed one *relays* the suspension: it
//! yields in turn, with a continuation that resumes the inner thread again. Meanwhile that thread looks as it did: it
//! is "normal", and no one else can resume or close it.

use super::{Continuation, Resumed};
use crate::object::ThreadStatus;
use crate::{Raised, Result, Thread, Vm};

/// The bit of a thread's count of unyieldable calls that bars every yield but a suspension.
const ONLY_SUSPENDS: u32 = 1 << 31;

/// What a native does once the function that it called has returned.
pub trait RestOfNative {
    fn run(vm: &mut Vm, was_suspended: bool) -> Result<usize>;
}

impl Thread {
    pub(crate) fn is_suspendable(self) -> bool {
        self.unyieldable.get() & !ONLY_SUSPENDS == 0
    }

    /// Lets the yield of a suspension through.
    fn lift_bar(self) {
        self.only_suspends.set(self.unyieldable.replace(0) != 0);
    }

    /// The thread goes on after a yield, which may have been a suspension.
    #[inline]
    pub(super) fn restore_bar(self) {
        if self.only_suspends.take() {
            self.unyieldable.set(ONLY_SUSPENDS);
        }
    }
}

impl Vm {
    /// Like [`Vm::resume`], for a native that calls [`Vm::relay_suspension`] when the result is a suspension.
    #[inline]
    pub fn resume_relaying(&mut self, thread: Thread, arguments: usize) -> Resumed {
        // A refused resume must leave the link of a thread that is running as it was.
        let outer = thread.relay.replace(Some(self.thread));
        let resumed = self.resume(thread, arguments);
        thread.relay.set(outer);
        resumed
    }

    /// Like [`Vm::call`], and then `Rest`, which is what the running native returns. The callee cannot yield, but the
    /// host can suspend it, so `Rest` finds all that it needs in the frame.
    pub fn call_suspendable<Rest: RestOfNative>(&mut self, arguments: usize, wanted: usize) -> Result<usize> {
        fn finish<Rest: RestOfNative>(vm: &mut Vm, outer: u32, was_suspended: bool) -> Result<usize> {
            vm.thread.unyieldable.set(outer);
            Rest::run(vm, was_suspended)
        }
        let outer = self.thread.unyieldable.get();
        if self.thread.is_suspendable() {
            let function = |vm: &mut Vm, _, [outer, _]: [usize; 2]| finish::<Rest>(vm, outer as u32, true);
            self.thread.unyieldable.set(ONLY_SUSPENDS);
            self.call_with_continuation(arguments, Some(wanted), Continuation { function, data: [outer as usize, 0] })?;
        } else {
            self.call(arguments, Some(wanted))?;
        }
        finish::<Rest>(self, outer, false)
    }

    /// Whether a yield of the running thread could be relayed to whoever resumed `outer`.
    pub fn can_suspend(&self, outer: Thread) -> bool {
        let chain = std::iter::successors(Some(self.thread), |thread| thread.relay.get());
        chain.take_while(|thread| thread.is_suspendable()).any(|thread| thread == outer)
    }

    /// Makes the yield that is about to be raised a suspension, until the host calls [`Vm::end_suspension`].
    pub fn begin_suspension(&mut self) {
        self.is_suspending = true;
        self.thread.lift_bar();
    }

    #[inline]
    pub fn is_suspending(&self) -> bool {
        self.is_suspending
    }

    /// Tells whether the thread that has just yielded to the host was suspended.
    pub fn end_suspension(&mut self) -> bool {
        std::mem::take(&mut self.is_suspending)
    }

    /// Passes on the suspension of `inner`. The continuation calls [`Vm::end_relay`], and resumes it with no values.
    pub fn relay_suspension(&mut self, inner: Thread, continuation: Continuation) -> Raised {
        inner.status.set(ThreadStatus::Ok);
        inner.is_relayed.set(true);
        self.thread.lift_bar();
        self.yield_values(0, Some(continuation))
    }

    pub fn end_relay(&mut self, inner: Thread) {
        if inner.is_relayed.replace(false) && inner.has_frames() {
            inner.status.set(ThreadStatus::Yielded);
        }
    }
}
