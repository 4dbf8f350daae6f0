//! The lock that admits one thread at a time to a state.
//!
//! Every call from the host takes it, and it is almost never contended. So releasing it is a plain store, not the
//! atomic exchange of a general mutex. The price is that a waiter can miss its wake-up, and has to look again.
//! `parking_lot`'s mutex does better under contention, but its exchange makes a short call a quarter slower.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

const LOOK_AGAIN: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Lock {
    /// The holder's identity, or zero.
    holder: AtomicUsize,
    waiters: AtomicUsize,
    gate: Mutex<()>,
    released: Condvar,
}

#[inline]
fn this_thread() -> usize {
    thread_local!(static MARKER: u8 = const { 0 });
    MARKER.with(|marker| std::ptr::from_ref(marker).addr())
}

impl Lock {
    /// Takes the lock unless this thread has it already, and tells whether it took it.
    #[inline]
    pub fn acquire(&self) -> bool {
        let thread = this_thread();
        if self.holder.load(Ordering::Relaxed) == thread {
            return false;
        }
        if !self.try_take(thread) {
            self.wait(thread);
        }
        true
    }

    #[inline]
    fn try_take(&self, thread: usize) -> bool {
        self.holder.compare_exchange(0, thread, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    #[cold]
    fn wait(&self, thread: usize) {
        let mut gate = self.gate.lock().unwrap_or_else(PoisonError::into_inner);
        self.waiters.fetch_add(1, Ordering::SeqCst);
        while !self.try_take(thread) {
            gate = self.released.wait_timeout(gate, LOOK_AGAIN).unwrap_or_else(PoisonError::into_inner).0;
        }
        self.waiters.fetch_sub(1, Ordering::Relaxed);
    }

    /// Undoes an [`Lock::acquire`] that took the lock.
    #[inline]
    pub fn release(&self) {
        self.holder.store(0, Ordering::Release);
        if self.waiters.load(Ordering::Relaxed) != 0 {
            self.released.notify_one();
        }
    }
}
