//! Reaching a state from other threads: the process's one timer, and interrupts.

use perilune_vm::interrupt::{Interrupts, Reason};
use std::collections::BTreeMap;
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// A way to make a state look at its limits, which is harmless once the state is gone.
pub struct Bell {
    target: Mutex<Option<NonNull<Interrupts>>>,
    pub wants_interrupt: AtomicBool,
}

// SAFETY: interrupts may be raised from any thread, and the pointer is cleared before they are freed.
unsafe impl Send for Bell {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bell {}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Bell {
    /// # Safety
    /// [`Bell::disconnect`] is called before `interrupts` moves or is freed.
    pub unsafe fn new(interrupts: &Interrupts) -> Bell {
        Bell { target: Mutex::new(Some(interrupts.into())), wants_interrupt: AtomicBool::new(false) }
    }

    pub fn disconnect(&self) {
        *lock(&self.target) = None;
    }

    pub fn ring(&self) {
        let target = lock(&self.target);
        if let Some(interrupts) = *target {
            // SAFETY: the bell is still connected, and stays so while it is locked.
            unsafe { interrupts.as_ref() }.raise(Reason::Host);
        }
    }
}

struct Timer {
    /// By time, and then by the bell's address.
    alarms: BTreeMap<(Instant, usize), Arc<Bell>>,
    is_running: bool,
}

static TIMER: Mutex<Timer> = Mutex::new(Timer { alarms: BTreeMap::new(), is_running: false });
static CHANGED: Condvar = Condvar::new();

/// Starts the timer's thread, unless it is running. It sleeps whenever no alarm is due.
pub fn start() -> io::Result<()> {
    let mut timer = lock(&TIMER);
    if !timer.is_running {
        std::thread::Builder::new().name("perilune-timer".into()).spawn(run)?;
        timer.is_running = true;
    }
    Ok(())
}

/// Moves a bell's alarm from the time `old` to the time `new`.
pub fn reschedule(bell: &Arc<Bell>, old: Option<Instant>, new: Option<Instant>) {
    let (mut timer, address) = (lock(&TIMER), Arc::as_ptr(bell).addr());
    let earliest = timer.alarms.keys().next().map(|&(time, _)| time);
    if let Some(old) = old {
        timer.alarms.remove(&(old, address));
    }
    if let Some(new) = new {
        timer.alarms.insert((new, address), bell.clone());
        if earliest.is_none_or(|earliest| new < earliest) {
            CHANGED.notify_one();
        }
    }
}

fn run() {
    let mut timer = lock(&TIMER);
    loop {
        let Some(alarm) = timer.alarms.first_entry() else {
            timer = CHANGED.wait(timer).unwrap_or_else(PoisonError::into_inner);
            continue;
        };
        match alarm.key().0.checked_duration_since(Instant::now()) {
            Some(wait) => timer = CHANGED.wait_timeout(timer, wait).unwrap_or_else(PoisonError::into_inner).0,
            None => alarm.remove().ring(),
        }
    }
}
