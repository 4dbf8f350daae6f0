//! Reaching a state from other threads: the process's one timer, and interrupts.

use perilune_os::process::ForkHandlers;
use perilune_os::signal::spawn_without_signals;
use perilune_vm::interrupt::{Interrupts, Reason};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// A way to make a state look at its limits, which is harmless once the state is gone.
pub struct Bell {
    /// Used under the timer's lock, which is the only one that a `fork` has to get hold of.
    target: Cell<Option<NonNull<Interrupts>>>,
    pub wants_interrupt: AtomicBool,
}

// SAFETY: interrupts may be raised from any thread, and the pointer is cleared, under a lock, before they are freed.
unsafe impl Send for Bell {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bell {}

fn lock() -> MutexGuard<'static, Timer> {
    TIMER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Bell {
    /// # Safety
    /// [`Bell::disconnect`] is called before `interrupts` moves or is freed.
    pub unsafe fn new(interrupts: &Interrupts) -> Bell {
        Bell { target: Cell::new(Some(interrupts.into())), wants_interrupt: AtomicBool::new(false) }
    }

    pub fn disconnect(&self) {
        let _timer = lock();
        self.target.set(None);
    }

    pub fn ring(&self) {
        lock().ring(self);
    }
}

struct Timer {
    /// By time, and then by the bell's address.
    alarms: BTreeMap<(Instant, usize), Arc<Bell>>,
    knows_of_forks: bool,
}

impl Timer {
    fn ring(&self, bell: &Bell) {
        if let Some(interrupts) = bell.target.get() {
            // SAFETY: the bell is still connected, and stays so while the timer is locked.
            unsafe { interrupts.as_ref() }.raise(Reason::Host);
        }
    }
}

static TIMER: Mutex<Timer> = Mutex::new(Timer { alarms: BTreeMap::new(), knows_of_forks: false });
static CHANGED: Condvar = Condvar::new();
/// Changes only under the lock.
static IS_RUNNING: AtomicBool = AtomicBool::new(false);

thread_local!(static HELD_FOR_FORK: Cell<Option<MutexGuard<'static, Timer>>> = const { Cell::new(None) });

/// Starts the timer's thread, unless it is running. It sleeps whenever no alarm is due.
#[inline]
pub fn start() -> io::Result<()> {
    if IS_RUNNING.load(Ordering::Relaxed) { Ok(()) } else { spawn() }
}

#[cold]
fn spawn() -> io::Result<()> {
    let mut timer = lock();
    if !timer.knows_of_forks {
        ForkHandlers { before: Some(hold), in_parent: Some(release), in_child: Some(note_loss) }.install()?;
        timer.knows_of_forks = true;
    }
    if !IS_RUNNING.load(Ordering::Relaxed) {
        spawn_without_signals("perilune-timer", run)?;
        IS_RUNNING.store(true, Ordering::Relaxed);
    }
    Ok(())
}

extern "C" fn hold() {
    HELD_FOR_FORK.set(Some(lock()));
}

extern "C" fn release() {
    HELD_FOR_FORK.take();
}

/// The child has no timer. Each state with an alarm starts one when it next runs, so a child that runs none gets none.
extern "C" fn note_loss() {
    IS_RUNNING.store(false, Ordering::Relaxed);
    if let Some(timer) = HELD_FOR_FORK.take() {
        timer.alarms.values().for_each(|bell| timer.ring(bell));
    }
}

/// Moves a bell's alarm from the time `old` to the time `new`.
pub fn reschedule(bell: &Arc<Bell>, old: Option<Instant>, new: Option<Instant>) {
    let (mut timer, address) = (lock(), Arc::as_ptr(bell).addr());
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
    let mut timer = lock();
    loop {
        let Some(alarm) = timer.alarms.first_entry() else {
            timer = CHANGED.wait(timer).unwrap_or_else(PoisonError::into_inner);
            continue;
        };
        match alarm.key().0.checked_duration_since(Instant::now()) {
            Some(wait) => timer = CHANGED.wait_timeout(timer, wait).unwrap_or_else(PoisonError::into_inner).0,
            None => {
                let bell = alarm.remove();
                timer.ring(&bell);
            }
        }
    }
}
