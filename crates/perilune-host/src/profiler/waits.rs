//! The time that a thread spends off the processor, which a profile of wall time adds to its CPU time.
//!
//! A timer's signal would end `poll` and `nanosleep` early, and so change the program. Instead another thread compares
//! the two clocks and interrupts the state, which charges the wait to the function that it is about to leave.

use perilune_os::signal::spawn_without_signals;
use perilune_vm::Vm;
use perilune_vm::interrupt::{Interrupts, Reason};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, process, ptr, thread};

/// Counts the whole intervals in a time that grows.
#[derive(Default)]
pub struct Intervals {
    counted: u128,
}

impl Intervals {
    /// Those that have ended since the last call.
    pub fn advance_to(&mut self, time: Duration, interval: Duration) -> u32 {
        let new = (time.as_nanos() / interval.as_nanos()).saturating_sub(self.counted);
        self.counted += new;
        u32::try_from(new).unwrap_or(u32::MAX)
    }
}

struct Shared {
    /// Null once the watch has ended.
    target: Mutex<AtomicPtr<Interrupts>>,
    /// Intervals of waiting that no function has been charged with.
    uncharged: AtomicU32,
}

pub struct WaitWatch {
    shared: Arc<Shared>,
    started_at: Instant,
    process: u32,
}

impl WaitWatch {
    /// `cpu_time` tells how long the watched thread has run since now.
    ///
    /// # Safety
    /// The watch is dropped before the state.
    pub unsafe fn start(
        vm: &Vm,
        interval: Duration,
        cpu_time: impl Fn() -> Duration + Send + 'static,
    ) -> io::Result<WaitWatch> {
        let target = Mutex::new(AtomicPtr::new(ptr::from_ref(vm.interrupts()).cast_mut()));
        let (shared, started_at) = (Arc::new(Shared { target, uncharged: AtomicU32::new(0) }), Instant::now());
        let watch = WaitWatch { shared: shared.clone(), started_at, process: process::id() };
        let mut waited = Intervals::default();
        spawn_without_signals("perilune-waits", move || {
            loop {
                thread::sleep(interval);
                // In this order, a delay between the two readings is never taken for a wait.
                let count = waited.advance_to(started_at.elapsed().saturating_sub(cpu_time()), interval);
                let target = shared.target.lock().unwrap();
                // SAFETY: dropping the watch clears the pointer under this lock, and the state outlasts the watch.
                let Some(interrupts) = (unsafe { target.load(SeqCst).as_ref() }) else { return };
                if count > 0 {
                    shared.uncharged.fetch_add(count, SeqCst);
                    interrupts.raise(Reason::Sample);
                }
            }
        })?;
        Ok(watch)
    }

    pub fn elapsed(&self) -> Duration {
        self.started_at.elapsed()
    }

    /// The intervals of waiting since the last call.
    pub fn take(&self) -> u32 {
        self.shared.uncharged.swap(0, SeqCst)
    }
}

impl Drop for WaitWatch {
    fn drop(&mut self) {
        // A forked child has no watching thread, and may have been made while that held the lock.
        if self.process == process::id() {
            self.shared.target.lock().unwrap().store(ptr::null_mut(), SeqCst);
        }
    }
}
