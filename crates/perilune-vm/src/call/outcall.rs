//! Calls out to C, during which anything may happen on other machine stacks.
//!
//! A C function may switch to another fiber, or give up a lock to another system thread, and that may call into the
//! state on another Lua thread. So calls need not end in the reverse of the order in which they began, except on one
//! Lua thread. Each therefore keeps an [`Outcall`] with all that the state holds for the running call, and *takes
//! over* again when its C code returns or next uses the state.

use crate::object::ThreadStatus;
use crate::{Held, Raised, Result, Thread, Vm};
use perilune_os::stack::{self, Outcome, Segment};
use std::cell::Cell;
use std::ptr::NonNull;

/// C code this far beneath an outcall is taken to be that call's own. No stack that can run Lua is smaller.
const NEARBY: usize = 16 * 1024;
/// The same, where the choice is between that and a panic.
const WITHIN_REACH: usize = 1024 * 1024;

/// A thread's innermost call to C. It lies in the frame of [`Vm::call_out`].
pub(crate) struct Outcall {
    landing: Cell<usize>,
    segment: Option<Segment>,
    /// Zero without a segment.
    door: usize,
    entry_stack: usize,
    c_levels: u32,
    /// Whether a nested call is using the segment beneath the landing.
    is_lent: Cell<bool>,
}

impl Outcall {
    /// How far above `here` the C function's frames begin, if they are on the same stack.
    fn distance(&self, here: usize) -> usize {
        if self.door == 0 { self.landing.get() } else { self.door }.wrapping_sub(here)
    }
}

/// What to go back to after using a thread that is not running.
pub struct Visit {
    previous: Thread,
    c_levels: u32,
    takeovers: u64,
}

impl Thread {
    #[inline(always)]
    fn outcall(self) -> Option<Held<Outcall>> {
        // SAFETY: a thread forgets the record before its frame ends or its segment is unmapped.
        self.outcall.get().map(|outcall| unsafe { Held::new(outcall.as_ptr()) })
    }

    /// The rest of the segment from which the thread has called C, and the top of that rest. A call on the same
    /// thread ends before that one does.
    #[inline(always)]
    pub(crate) fn lend_segment(self) -> Option<(Segment, usize)> {
        let outcall = self.outcall()?;
        outcall.segment.filter(|_| !outcall.is_lent.replace(true)).map(|segment| (segment, outcall.landing.get()))
    }

    #[inline(always)]
    pub(crate) fn take_segment_back(self) {
        self.outcall().inspect(|outcall| outcall.is_lent.set(false));
    }

    pub(super) fn c_levels_of_outcall(self) -> Option<u32> {
        self.outcall().map(|outcall| outcall.c_levels)
    }

    pub(crate) fn forget_outcall_unless(self, is_kept: impl Fn(Segment) -> bool) {
        if self.outcall().and_then(|outcall| outcall.segment).is_some_and(|segment| !is_kept(segment)) {
            self.outcall.set(None);
        }
    }
}

/// Gives a thread its outer record back, even if a C++ exception leaves a call that was made at home.
struct Restore(Thread, Option<NonNull<Outcall>>);

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.outcall.set(self.1);
    }
}

impl Vm {
    /// Calls C code on the host's stack. It may leave by [`Vm::escape`].
    ///
    /// # Safety
    /// `function` is a C function that takes these arguments, or the first of them.
    #[inline(always)]
    pub unsafe fn call_out(&mut self, function: usize, arguments: [usize; 3]) -> Result<usize> {
        // SAFETY: the caller's promise.
        let outcome = unsafe {
            match self.machine_stack.running_segment() {
                None => self.call_through(None, function, arguments),
                Some(segment) => {
                    self.machine_stack.go_home(&self.interrupts);
                    let outcome = self.call_through(Some(segment), function, arguments);
                    self.machine_stack.enter_segment(segment, &self.interrupts);
                    outcome
                }
            }
        };
        match outcome.escaped {
            0 => Ok(outcome.result),
            // SAFETY: the result is then the exception.
            Outcome::CAUGHT => Err(unsafe { self.raise_exception(outcome.result) }),
            _ => Err(self.pending_error()),
        }
    }

    /// Calls through the door of the running segment, or else on this stack.
    #[inline(always)]
    unsafe fn call_through(&mut self, segment: Option<Segment>, function: usize, arguments: [usize; 3]) -> Outcome {
        let (thread, door) = (self.thread, segment.map_or(0, |segment| segment.door.get()));
        let outcall = Outcall {
            landing: Cell::new(0),
            segment,
            door,
            entry_stack: self.tier.shared.entry_stack,
            c_levels: self.c_levels,
            is_lent: Cell::new(false),
        };
        let restore = Restore(thread, thread.outcall.replace(Some(NonNull::from(&outcall))));
        // C code reaches the state by an address of its own, which the compiler must not take for another.
        std::hint::black_box(&mut *self);
        let ([first, second, third], landing) = (arguments, outcall.landing.as_ptr());
        // SAFETY: the promise of `call_out`. The door is that of the call which is running, so nothing is beneath it.
        let outcome = self.lend(|_| unsafe { stack::call_out(first, second, third, function, landing, door) });
        drop(restore);
        if self.thread != thread {
            self.take_over(thread, &outcall);
        }
        outcome
    }

    #[cold]
    #[inline(never)]
    fn take_over(&mut self, thread: Thread, outcall: &Outcall) {
        self.switch_thread(thread);
        (self.c_levels, self.tier.shared.entry_stack) = (outcall.c_levels, outcall.entry_stack);
        self.machine_stack.takeovers += 1;
    }

    /// Changes whenever calls have interleaved.
    pub fn takeovers(&self) -> u64 {
        self.machine_stack.takeovers
    }

    /// Makes `thread`, which is not current, the running one if the C code that names it can be its innermost C
    /// function. It cannot be if the current thread's lies between the two on the stack.
    pub fn try_to_take_over(&mut self, thread: Thread) -> bool {
        let Some(outcall) = thread.outcall().filter(|outcall| !outcall.is_lent.get()) else { return false };
        let here = stack::pointer();
        let nearest = self.thread.outcall().map_or(usize::MAX, |current| current.distance(here));
        let is_innermost = outcall.distance(here) <= nearest.min(isize::MAX as usize);
        if is_innermost {
            self.take_over(thread, &outcall);
        }
        is_innermost
    }

    /// Makes `thread` current for C code. Gives nothing if it is the running one, which then stays current.
    #[inline(never)]
    pub fn begin_visit(&mut self, thread: Thread) -> Option<Visit> {
        if self.try_to_take_over(thread) {
            return None;
        }
        let c_levels = self.c_levels;
        // The calls that wait on another stack do not count against this one.
        if self.thread.outcall().is_some_and(|current| current.distance(stack::pointer()) > NEARBY) {
            self.c_levels = thread.outcall().map_or(self.least_c_levels(), |outcall| outcall.c_levels);
        }
        Some(Visit { previous: self.switch_thread(thread), c_levels, takeovers: self.machine_stack.takeovers })
    }

    /// After a takeover the previous thread's call may have ended, and the thread may be gone. If it has not, it will
    /// take over in turn.
    #[inline(never)]
    pub fn end_visit(&mut self, visit: Visit) {
        if visit.takeovers == self.machine_stack.takeovers {
            self.switch_thread(visit.previous);
            self.c_levels = visit.c_levels;
        } else {
            self.fall_back_to_main_thread();
        }
    }

    #[cold]
    fn fall_back_to_main_thread(&mut self) {
        let main = self.main_thread;
        if let Some(outcall) = main.outcall() {
            return self.take_over(main, &outcall);
        }
        self.switch_thread(main);
        self.c_levels = self.least_c_levels();
        self.machine_stack.takeovers += 1;
    }

    /// Notes, from C code, that the calls in progress on `thread` will never return, if it has any.
    pub fn abandon_calls(&mut self, thread: Thread) {
        let (had_called_c, had_segments) = (thread.outcall.take().is_some(), thread.segments.take().is_some());
        if had_called_c || had_segments {
            thread.unyieldable.set((thread == self.main_thread).into());
            self.machine_stack.go_home(&self.interrupts);
            self.fall_back_to_main_thread();
        }
    }

    /// A thread can die in the middle of a call that was abandoned. No visit may go back to it then.
    pub(crate) fn forget_calls_of(&mut self, dead: Thread) {
        let is_in_call = dead.status() == ThreadStatus::Ok && dead.has_frames();
        self.machine_stack.takeovers += u64::from(is_in_call || dead.segments.get().is_some());
    }

    /// A Rust host's call is under way whenever C code runs, and only one at level zero may move its home.
    fn least_c_levels(&self) -> u32 {
        (!self.machine_stack.is_homeless).into()
    }

    /// Leaves the innermost C code with the error that it has raised on `thread`. Returns if there is none to leave.
    ///
    /// # Safety
    /// No frame between here and that code's call owns anything.
    #[inline]
    pub unsafe fn escape(&mut self, thread: Thread, raised: Raised) -> Raised {
        // SAFETY: the call is under way, as the thread has its record, and the rest is the caller's promise.
        self.landing_for(thread).map_or(raised, |landing| unsafe { stack::escape(landing) })
    }

    #[inline(always)]
    fn landing_for(&mut self, thread: Thread) -> Option<usize> {
        let outcall = if self.thread == thread { thread.outcall() } else { self.outcall_for_error_on(thread) };
        outcall.filter(|_| stack::CAN_SWITCH).map(|outcall| outcall.landing.get())
    }

    /// [`Vm::escape`], by an exception if those are in use, or else as `longjmp` does it.
    ///
    /// # Safety
    /// The same, and every frame between may be unwound.
    #[inline]
    pub unsafe fn escape_or_throw(&mut self, thread: Thread, raised: Raised) -> Raised {
        // SAFETY: the caller's promise.
        unsafe {
            if stack::exceptions::are_in_use()
                && let Some(outcall) =
                    if self.thread == thread { thread.outcall() } else { self.outcall_for_error_on(thread) }
            {
                self.throw(outcall.landing.get());
            }
            self.landing_for(thread).map_or(raised, |landing| stack::long_jump(landing))
        }
    }

    /// An error on a thread that is not running goes to the one that is, or else to the main one.
    #[cold]
    fn outcall_for_error_on(&mut self, thread: Thread) -> Option<Held<Outcall>> {
        let is_running = self.try_to_take_over(thread);
        let current = self.thread.outcall();
        let current = current.filter(|outcall| is_running || outcall.distance(stack::pointer()) < WITHIN_REACH);
        current.or(self.main_thread.outcall())
    }
}
