//! Interrupts: requests that running code stop at its next safepoint.
//!
//! Safepoints are function entries, loop back edges, and wherever a native calls [`Vm::poll`].

use crate::debug::Spender;
use crate::{Result, Vm};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The collector has work to do.
    Collect,
    /// A hook was set, perhaps by a signal handler.
    Hook,
    /// The profiler wants a sample.
    Sample,
    /// The host wants control: Ctrl-C, a deadline, the end of a time slice.
    Host,
    /// The debugger has new breakpoints, or wants to pause.
    Debugger,
}

impl Reason {
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// The one part of a state that other threads and signal handlers may touch.
#[derive(Default)]
#[repr(C)]
pub struct Interrupts {
    /// Compiled code compares its stack pointer with this, which checks for interrupts and for depth at once.
    pub(crate) machine_limit: AtomicUsize,
    pub(crate) pending: AtomicU32,
}

impl Interrupts {
    #[inline]
    pub fn raise(&self, reason: Reason) {
        if self.pending.load(Ordering::Relaxed) & reason.bit() == 0 {
            self.pending.fetch_or(reason.bit(), Ordering::SeqCst);
            self.machine_limit.store(usize::MAX, Ordering::SeqCst);
        }
    }

    #[inline]
    pub fn any_pending(&self) -> bool {
        self.pending.load(Ordering::Relaxed) != 0
    }

    #[inline]
    pub fn is_pending(&self, reason: Reason) -> bool {
        self.pending.load(Ordering::Relaxed) & reason.bit() != 0
    }

    fn take(&self, reason: Reason) -> bool {
        self.is_pending(reason) && self.pending.fetch_and(!reason.bit(), Ordering::SeqCst) & reason.bit() != 0
    }

    /// Sets the limit in an order that loses no interrupt raised meanwhile.
    pub(crate) fn set_machine_limit(&self, limit: usize) {
        self.machine_limit.store(limit, Ordering::SeqCst);
        if self.pending.load(Ordering::SeqCst) != 0 {
            self.machine_limit.store(usize::MAX, Ordering::SeqCst);
        }
    }
}

impl Vm {
    /// Valid, for any thread, until the state is dropped.
    #[inline]
    pub fn interrupts(&self) -> &Interrupts {
        &self.interrupts
    }

    #[inline(always)]
    pub(crate) fn note_native_return(&mut self) {
        if self.handlers.host_awaits_yieldable {
            self.interrupt_if_yieldable();
        }
    }

    #[cold]
    fn interrupt_if_yieldable(&mut self) {
        if self.thread.is_suspendable() {
            self.handlers.host_awaits_yieldable = false;
            self.interrupts.raise(Reason::Host);
        }
    }

    /// A safepoint. Everything still needed must be below the top of the stack.
    #[inline]
    pub fn poll(&mut self) -> Result<()> {
        if self.interrupts.any_pending() { self.serve_interrupts() } else { Ok(()) }
    }

    /// Lets the host stop a long job. Nothing is collected, run or preempted, so this is not a safepoint.
    #[inline]
    pub fn poll_host(&mut self) -> Result<()> {
        if self.interrupts.any_pending() { self.serve_host() } else { Ok(()) }
    }

    #[cold]
    fn serve_host(&mut self) -> Result<()> {
        if !self.interrupts.take(Reason::Host) {
            return Ok(());
        }
        if self.is_aborting() {
            return Err(self.resume_abort());
        }
        self.interrupts.set_machine_limit(self.machine_stack.compiled_floor);
        self.thread.unyieldable.update(|count| count + 1);
        let outcome = self.handlers.host.map_or(Ok(()), |handler| handler(self));
        self.thread.unyieldable.update(|count| count - 1);
        outcome
    }

    /// Like [`Vm::poll_host`], but fails only by an abort. That is raised again at every poll, so it suits a step whose
    /// caller may drop the error and decline.
    #[inline]
    pub(crate) fn poll_stop(&mut self) -> Result<()> {
        if self.interrupts.is_pending(Reason::Host) { self.serve_stop() } else { Ok(()) }
    }

    #[cold]
    fn serve_stop(&mut self) -> Result<()> {
        // Between calls, and while it cleans up after a stop, the host's own steps run to their ends.
        let is_running = self.thread.has_frames() && !self.is_finalizing();
        let wants_stop = self.handlers.wants_stop.filter(|_| is_running);
        if wants_stop.is_some_and(|wants_stop| wants_stop(self)) { self.serve_host() } else { Ok(()) }
    }

    /// A safepoint for the collector alone, which therefore cannot fail.
    #[inline]
    pub fn collect_if_requested(&mut self) {
        if self.interrupts.any_pending() {
            self.serve_collector();
        }
    }

    #[cold]
    fn serve_collector(&mut self) {
        if self.interrupts.take(Reason::Collect) {
            self.spend(Spender::Collector, Vm::collect_as_due);
            self.rearm_interrupts();
            if self.collector.finalizers.are_pending() {
                self.run_some_finalizers();
                self.collect_finalized();
            }
        }
    }

    /// A safepoint for compiled code that is to go on afterwards: it collects and samples, but leaves finalizers and the
    /// host for [`Vm::poll`]. Tells whether nothing is left.
    pub fn poll_without_lua(&mut self) -> Result<bool> {
        self.offer_sample(Spender::CompiledFrame);
        if self.interrupts.take(Reason::Collect) {
            self.spend(Spender::Collector, Vm::collect_as_due);
            if self.collector.finalizers.are_pending() {
                self.interrupts.raise(Reason::Collect);
            }
        }
        if self.interrupts.take(Reason::Sample)
            && let Some(handler) = self.handlers.sample
        {
            // The handler may call a profiler's Lua callback.
            self.disturb();
            handler(self)?;
        }
        self.rearm_interrupts();
        Ok(!self.interrupts.any_pending())
    }

    /// Lets compiled code pass its checks again, unless an interrupt is pending.
    pub fn rearm_interrupts(&mut self) {
        self.interrupts.set_machine_limit(self.machine_stack.compiled_floor);
    }

    #[cold]
    fn serve_interrupts(&mut self) -> Result<()> {
        if std::mem::take(&mut self.handlers.skips_safepoint) {
            return Ok(());
        }
        self.offer_sample(Spender::CurrentFrame);
        if self.is_aborting() {
            return Err(self.resume_abort());
        }
        self.serve_collector();
        self.leave_if_closed()?;
        if self.interrupts.take(Reason::Hook) {
            self.disturb();
        }
        if self.interrupts.take(Reason::Debugger) {
            self.rearm_interrupts();
            self.report_interrupt()?;
        }
        let sample = self.handlers.sample;
        let sampled = if self.interrupts.take(Reason::Sample) { sample.map(|handler| handler(self)) } else { None };
        let wants_host = sampled.as_ref().is_none_or(Result::is_ok) && self.interrupts.take(Reason::Host);
        self.rearm_interrupts();
        sampled.transpose()?;
        if !wants_host && !self.is_finalizing() {
            self.raise_deferred_error()?;
        }
        self.handlers.host.filter(|_| wants_host).map_or(Ok(()), |handler| handler(self))
    }
}
