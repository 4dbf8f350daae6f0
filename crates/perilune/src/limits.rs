//! Limits, as the host sets them.

use crate::{Error, Lua, Result};
use perilune_host::limits::{Bell, Stop, TIMEOUT_MESSAGE};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// Stops the scripts of a state from any thread, without waiting for its lock. It does not keep the state alive.
///
/// ```
/// use perilune::{ErrorKind, Lua};
///
/// let lua = Lua::new();
/// let handle = lua.interrupt_handle()?;
/// std::thread::spawn(move || handle.interrupt());
/// assert_eq!(lua.load("while true do end").exec().unwrap_err().kind(), ErrorKind::Interrupted);
/// # Ok::<(), perilune::Error>(())
/// ```
#[derive(Clone)]
pub struct InterruptHandle(Arc<Bell>);

impl InterruptHandle {
    /// Stops the Lua code that is running, as a deadline would. If none is, it stops the next that runs.
    pub fn interrupt(&self) {
        self.0.wants_interrupt.store(true, Ordering::SeqCst);
        self.0.ring();
    }

    /// Takes back an interrupt that has stopped nothing yet, and tells whether there was one.
    pub fn withdraw(&self) -> bool {
        self.0.wants_interrupt.swap(false, Ordering::SeqCst)
    }
}

impl std::fmt::Debug for InterruptHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InterruptHandle").finish_non_exhaustive()
    }
}

impl Lua {
    /// Limits the state's memory to a number of bytes, or with `None` lifts the limit.
    ///
    /// An allocation beyond it is the error "not enough memory", which `pcall` can catch. What a Rust value owns
    /// outside itself, such as the contents of a `Vec` in a userdata, is not counted.
    ///
    /// ```
    /// use perilune::{ErrorKind, Lua};
    ///
    /// let lua = Lua::new();
    /// lua.set_memory_limit(4 << 20)?;
    /// let hoarder = lua.load("local all = {} while true do all[#all + 1] = {} end");
    /// assert_eq!(hoarder.exec().unwrap_err().kind(), ErrorKind::Memory);
    /// assert_eq!(lua.load("#('x'):rep(1 << 20)").eval::<usize>()?, 1 << 20);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn set_memory_limit(&self, bytes: impl Into<Option<usize>>) -> Result<()> {
        let bytes = bytes.into();
        self.enter(|context| {
            context.with_vm(|vm| vm.set_memory_limit(bytes));
            Ok(())
        })
    }

    /// Limits how long each call from the host may run, or with `None` lifts the limit.
    ///
    /// When the time is up, Lua code stops and the call fails with [`ErrorKind::Timeout`](crate::ErrorKind::Timeout).
    /// Nothing in Lua can catch that or run after it: not `pcall`, a message handler or `__close`. Calls that a
    /// callback makes share the time of the call that they are in. An async call counts only the time that it runs.
    ///
    /// ```
    /// use perilune::{ErrorKind, Lua};
    /// use std::time::Duration;
    ///
    /// let lua = Lua::new();
    /// lua.set_time_limit(Duration::from_millis(20))?;
    /// let stubborn = lua.load("while true do pcall(function() while true do end end) end");
    /// assert_eq!(stubborn.exec().unwrap_err().kind(), ErrorKind::Timeout);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn set_time_limit(&self, limit: impl Into<Option<Duration>>) -> Result<()> {
        let limit = limit.into();
        self.enter(|context| Ok(context.with_vm(|vm| context.limits().set_time_limit(vm, limit))?))
    }

    /// Like [`Lua::set_time_limit`], but counts only the time that a processor spends on the call, callbacks included.
    ///
    /// So a busy machine fails no script that would have been in time. A script that waits uses none: bound that with
    /// a longer limit on wall time. It costs each call from the host one call to the system.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let lua = perilune::Lua::new();
    /// lua.set_cpu_time_limit(Duration::from_millis(20))?;
    /// lua.create_function(|_, ()| Ok(std::thread::sleep(Duration::from_millis(40))))?.call::<()>(())?;
    /// assert_eq!(lua.load("while true do end").exec().unwrap_err().message(), "CPU time limit exceeded");
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn set_cpu_time_limit(&self, limit: impl Into<Option<Duration>>) -> Result<()> {
        let limit = limit.into();
        self.enter(|context| Ok(context.with_vm(|vm| context.limits().set_cpu_limit(vm, limit))?))
    }

    /// Stops Lua code at a point in time, as [`Lua::set_time_limit`] describes. It holds across calls: once it has
    /// passed no Lua code runs, until it is moved, or lifted with `None`.
    pub fn set_deadline(&self, deadline: impl Into<Option<Instant>>) -> Result<()> {
        let deadline = deadline.into();
        self.enter(|context| Ok(context.with_vm(|vm| context.limits().set_deadline(vm, deadline))?))
    }

    /// Limits how long a script may run past the end of its time slice, where it cannot be paused: see
    /// [`Thread::resume_for`](crate::Thread::resume_for). It is then stopped as by a deadline. The default is one second,
    /// and `None` lifts the limit.
    ///
    /// Once a state has run a slice, this also bounds the `__close` methods of a task that is dropped, or of a
    /// coroutine that the host closes.
    pub fn set_slice_overrun_limit(&self, limit: impl Into<Option<Duration>>) -> Result<()> {
        let limit = limit.into().unwrap_or(Duration::MAX);
        self.enter(|context| {
            context.limits().set_overrun_limit(limit);
            Ok(())
        })
    }

    /// Fails if a limit or an interrupt has stopped the running script. A callback that takes long can ask this now
    /// and then, and return the error.
    pub fn check_limits(&self) -> Result<()> {
        self.enter(|context| context.check_limits())
    }

    /// A handle by which another thread can stop this state's scripts.
    pub fn interrupt_handle(&self) -> Result<InterruptHandle> {
        self.enter(|context| Ok(InterruptHandle(context.with_vm(|vm| context.limits().bell(vm).clone()))))
    }
}

impl crate::state::Context<'_> {
    /// The error of a call that was aborted.
    pub(crate) fn stop_error(self) -> Error {
        match self.limits().stop() {
            Some(Stop::Timeout) => Error::Timeout(TIMEOUT_MESSAGE.into()),
            Some(Stop::CpuTime) => Error::Timeout("CPU time limit exceeded".into()),
            Some(Stop::Overrun) => Error::Timeout("time slice exceeded where the script cannot be paused".into()),
            _ => Error::Interrupted("interrupted".into()),
        }
    }

    pub(crate) fn check_limits(self) -> Result<()> {
        if self.with_vm(|vm| vm.interrupts().any_pending()) { self.protect(0, |vm| vm.poll_host()) } else { Ok(()) }
    }
}
