//! Deadlines, time slices and interrupts.
//!
//! Running code never reads the clock. A timer thread raises the state's interrupt flag, which every loop and call
//! already polls, and only then are the limits looked at. An alarm that turns out to be early is simply set again, so
//! a call from the host rarely has to touch the timer.

mod slice;
mod timer;

pub use timer::Bell;

use perilune_os::time::thread_time;
use perilune_vm::debug::Hook;
use perilune_vm::interrupt::{Interrupts, Reason};
use perilune_vm::{Held, Raised, Result, Thread, Value, Vm};
use slice::Slice;
use std::cell::{Cell, OnceCell};
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// What a script that ran out of time ends with.
pub const TIMEOUT_MESSAGE: &str = "time limit exceeded";

/// Why all Lua code is being stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Timeout,
    CpuTime,
    /// A time slice could not end.
    Overrun,
    Interrupt,
    /// A callback panicked.
    Panic,
}

/// How long the earlier parts of a task have run.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub wall: Duration,
    /// Counted only under a limit on it.
    pub cpu: Duration,
}

/// The limits of a state, which live in its VM.
#[derive(Default)]
pub struct Limits {
    bell: OnceCell<Arc<Bell>>,
    /// Made in advance, since memory may be short when it is needed.
    timeout_message: Cell<Option<Value>>,
    deadline: Cell<Option<Instant>>,
    time_limit: Cell<Option<Duration>>,
    cpu_limit: Cell<Option<Duration>>,
    /// The reading of its thread's CPU clock at which the host's current call ends, and the earliest that this can be.
    cpu_end: Cell<Option<(Duration, Instant)>>,
    /// Whether there is a deadline or a limit on either kind of time.
    is_timed: Cell<bool>,
    /// When the time limit ends the host's current call.
    call_end: Cell<Option<Instant>>,
    slice: Cell<Option<Slice>>,
    has_had_slice: Cell<bool>,
    /// Nothing for the default.
    overrun_limit: Cell<Option<Duration>>,
    /// When the bell rings, or rang without having been heard yet.
    alarm: Cell<Option<Instant>>,
    stop: Cell<Option<Stop>>,
    /// The host's own hook for the main thread, which outlasts a stop.
    pub host_hook: Cell<Option<Hook>>,
    /// Whether scripts must not be able to leave finalizers behind that stop the next ones too.
    pub(crate) is_sandboxed: Cell<bool>,
}

impl Drop for Limits {
    fn drop(&mut self) {
        if let Some(bell) = self.bell.get() {
            bell.disconnect();
            if let Some(alarm) = self.alarm.get() {
                timer::reschedule(bell, Some(alarm), None);
            }
        }
    }
}

/// Stops all Lua code from `deadline` on, in a state that has no host handler yet and is not used through a `Lua`.
pub fn impose_deadline(vm: &mut Vm, deadline: Instant) -> io::Result<()> {
    let limits = vm.protect(Limits::install).map_err(|_| io::ErrorKind::OutOfMemory)?;
    limits.set_deadline(vm, Some(deadline))
}

impl Limits {
    pub fn install(vm: &mut Vm) -> Result<Held<Limits>> {
        let limits = vm.attachment::<Limits>();
        limits.timeout_message.set(Some(vm.permanent_string(TIMEOUT_MESSAGE)?.into()));
        vm.handlers.host = Some(|vm| vm.attachment::<Limits>().enforce(vm));
        vm.handlers.wants_stop = Some(|vm| vm.attachment::<Limits>().is_stop_due());
        Ok(limits)
    }

    pub fn bell(&self, vm: &Vm) -> &Arc<Bell> {
        // SAFETY: the VM stays in place, and drops its limits, which disconnect the bell, before it is freed.
        self.bell.get_or_init(|| Arc::new(unsafe { Bell::new(vm.interrupts()) }))
    }

    pub fn set_deadline(&self, vm: &Vm, deadline: Option<Instant>) -> io::Result<()> {
        deadline.map_or(Ok(()), |_| timer::start())?;
        self.deadline.set(deadline);
        self.note_change(vm);
        Ok(())
    }

    /// The time of a call under way starts again.
    pub fn set_time_limit(&self, vm: &Vm, limit: Option<Duration>) -> io::Result<()> {
        limit.map_or(Ok(()), |_| timer::start())?;
        self.time_limit.set(limit);
        self.note_change(vm);
        Ok(())
    }

    /// The time of a call under way starts again.
    pub fn set_cpu_limit(&self, vm: &Vm, limit: Option<Duration>) -> io::Result<()> {
        limit.map_or(Ok(()), |_| timer::start())?;
        self.cpu_limit.set(limit);
        self.note_change(vm);
        Ok(())
    }

    /// The thread's CPU clock, if there is a limit on that time. Reading it takes a call to the system.
    pub fn cpu_clock(&self) -> Option<Duration> {
        self.cpu_limit.get().map(|_| thread_time())
    }

    pub fn set_overrun_limit(&self, limit: Duration) {
        self.overrun_limit.set(Some(limit));
    }

    #[inline]
    pub fn is_sandboxed(&self) -> bool {
        self.is_sandboxed.get()
    }

    fn note_change(&self, vm: &Vm) {
        self.is_timed.set(self.deadline.get().is_some() || self.time_limit.get().or(self.cpu_limit.get()).is_some());
        self.start_clock(vm);
    }

    /// The outermost call from the host begins.
    #[inline]
    pub fn begin_call(&self, vm: &mut Vm) {
        if self.is_sandboxed.get() {
            vm.collector.note_start_of_call();
        }
        if self.is_timed.get() {
            self.start_clock(vm);
        }
    }

    fn start_clock(&self, vm: &Vm) {
        self.call_end.set(None);
        self.cpu_end.set(None);
        self.count_from_now(vm, Spent::default());
    }

    /// Counts time that earlier parts of the same task have taken against the current call.
    pub fn charge(&self, vm: &Vm, spent: Spent) {
        if self.is_timed.get() {
            self.count_from_now(vm, spent);
        }
    }

    /// Brings the ends of the current call forward to when what is left of the limits runs out.
    fn count_from_now(&self, vm: &Vm, spent: Spent) {
        let now = Instant::now();
        let end = self.time_limit.get().and_then(|limit| now.checked_add(limit.saturating_sub(spent.wall)));
        self.call_end.set(self.call_end.get().into_iter().chain(end).min());
        let left = self.cpu_limit.get().map(|limit| limit.saturating_sub(spent.cpu));
        let end = left.and_then(|left| thread_time().checked_add(left).zip(now.checked_add(left)));
        self.cpu_end.set(self.cpu_end.get().into_iter().chain(end).min());
        self.watch(vm, now);
    }

    /// The outermost call from the host ends.
    #[inline]
    pub fn end_call(&self, vm: &mut Vm) {
        if vm.is_aborting() {
            self.recover(vm);
        }
    }

    #[cold]
    fn recover(&self, vm: &mut Vm) {
        vm.end_abort();
        // What the script left behind to run by itself would stop the next calls too.
        vm.main_thread().set_hook(vm.interrupts(), self.host_hook.get());
        vm.cancel_due_finalizers();
        self.stop.set(None);
        if self.is_sandboxed.get() {
            vm.cancel_finalizers_of_call();
        }
    }

    /// Runs `body`, which resumes `thread`, in a slice of some `length`. With none, any outer slice stays in force.
    pub fn within_slice<T>(
        &self,
        vm: &mut Vm,
        thread: Thread,
        length: Option<Duration>,
        body: impl FnOnce(&mut Vm) -> T,
    ) -> T {
        let Some(slice) = length.and_then(|length| Slice::starting_now(thread, length)) else { return body(vm) };
        self.has_had_slice.set(true);
        let outer = self.slice.replace(Some(slice));
        self.watch(vm, Instant::now());
        let result = body(vm);
        self.slice.set(outer);
        vm.handlers.host_awaits_yieldable = false;
        if outer.is_some() {
            self.watch(vm, Instant::now());
        }
        result
    }

    /// The slice for closing a thread. It cannot be paused then, but a host that uses slices is not held for ever.
    #[inline]
    pub fn closing_slice(&self) -> Option<Duration> {
        (self.has_had_slice.get() && self.slice.get().is_none()).then_some(slice::REST)
    }

    /// Sees to it that the limits are looked at when the first of them is due.
    fn watch(&self, vm: &Vm, now: Instant) {
        let cpu_look = self.cpu_end.get().map(|(_, earliest)| earliest);
        let times = [self.deadline.get(), self.call_end.get(), cpu_look, self.slice.get().map(|slice| slice.next_try)];
        match times.into_iter().flatten().min() {
            // If the system refuses a timer, as it may in the child of a `fork`, every safepoint reads the clock.
            Some(due) if due <= now || timer::start().is_err() => vm.interrupts().raise(Reason::Host),
            Some(due) if self.alarm.get().is_none_or(|alarm| due < alarm) => {
                timer::reschedule(self.bell(vm), self.alarm.replace(Some(due)), Some(due));
            }
            _ => {}
        }
    }

    fn is_stop_due(&self) -> bool {
        let has_come = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
        self.stop.get().is_some()
            || self.bell.get().is_some_and(|bell| bell.wants_interrupt.load(Ordering::SeqCst))
            || has_come(self.deadline.get())
            || has_come(self.call_end.get())
            || self.is_out_of_cpu_time(Instant::now())
    }

    /// A thread uses no more time than passes, so the CPU clock is read only once what was left of the limit has.
    fn is_out_of_cpu_time(&self, now: Instant) -> bool {
        let Some((end, _)) = self.cpu_end.get().filter(|&(_, earliest)| earliest <= now) else { return false };
        let left = end.saturating_sub(thread_time());
        if !left.is_zero() {
            self.cpu_end.set(now.checked_add(left.max(slice::REST)).map(|earliest| (end, earliest)));
        }
        left.is_zero()
    }

    /// The handler of the host's interrupts.
    fn enforce(&self, vm: &mut Vm) -> Result<()> {
        let now = Instant::now();
        let has_come = |time: Option<Instant>| time.is_some_and(|time| time <= now);
        if has_come(self.alarm.get()) {
            self.alarm.set(None);
        }
        let wants_interrupt = || self.bell.get().is_some_and(|bell| bell.wants_interrupt.swap(false, Ordering::SeqCst));
        let stop = (self.stop.get())
            .or_else(|| wants_interrupt().then_some(Stop::Interrupt))
            .or_else(|| (has_come(self.deadline.get()) || has_come(self.call_end.get())).then_some(Stop::Timeout))
            .or_else(|| self.is_out_of_cpu_time(now).then_some(Stop::CpuTime));
        if let Some(stop) = stop {
            return Err(self.halt(vm, stop));
        }
        let outcome =
            self.slice.get().filter(|slice| slice.end <= now).map_or(Ok(()), |slice| self.end_slice(vm, slice, now));
        // The alarm of a later limit may have given way to the slice's.
        self.watch(vm, now);
        outcome
    }

    fn halt(&self, vm: &mut Vm, stop: Stop) -> Raised {
        self.stop.set(Some(stop));
        vm.abort(self.timeout_message.get().filter(|_| stop == Stop::Timeout).into())
    }

    fn end_slice(&self, vm: &mut Vm, slice: Slice, now: Instant) -> Result<()> {
        if vm.thread().has_frames() && !vm.in_native_frame() && vm.can_suspend(slice.thread) {
            self.slice.set(None);
            vm.begin_suspension();
            return Err(vm.preempt());
        }
        let slice = slice.after_failed_try(now);
        self.slice.set(Some(slice));
        vm.handlers.host_awaits_yieldable = true;
        if slice.overrun > self.overrun_limit.get().unwrap_or(slice::DEFAULT_OVERRUN) {
            return Err(self.halt(vm, Stop::Overrun));
        }
        Ok(())
    }

    /// Why Lua code is being stopped, if it is.
    pub fn stop(&self) -> Option<Stop> {
        self.stop.get()
    }

    pub fn note_panic(&self, interrupts: &Interrupts) {
        self.stop.update(|stop| stop.or(Some(Stop::Panic)));
        interrupts.raise(Reason::Host);
    }

    /// The panic is about to unwind the host's frames, which may catch it and go on. Any other stop stays in force.
    pub fn end_panic(&self, vm: &mut Vm) {
        if self.stop.get() == Some(Stop::Panic) {
            self.stop.set(None);
            vm.end_abort();
        }
    }
}
