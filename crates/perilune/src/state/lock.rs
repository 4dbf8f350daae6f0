//! The lock that admits one thread at a time to a state.
//!
//! Every call from the host takes it, and it is almost never contended. So releasing it is a plain store, not the
//! atomic exchange of a general mutex. The price is that a waiter can miss its wake-up, and has to look again.
//! `parking_lot`'s mutex does better under contention, but its exchange makes a short call a quarter slower.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

const LOOK_AGAIN: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Lock {
    /// The holder's identity, or zero.
    holder: AtomicUsize,
    /// The thread that keeps the lock for ever, or zero.
    home: usize,
    waiters: AtomicUsize,
    gate: Mutex<()>,
    released: Condvar,
}

/// No two threads ever have the same, so none inherits a lock from one that has ended.
#[inline]
fn this_thread() -> usize {
    static LAST: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static IDENTITY: Cell<usize> = const { Cell::new(0) });
    #[cold]
    fn assign() -> usize {
        IDENTITY.set(LAST.fetch_add(1, Ordering::Relaxed) + 1);
        IDENTITY.get()
    }
    Some(IDENTITY.get()).filter(|&identity| identity != 0).unwrap_or_else(assign)
}

impl Lock {
    /// A lock that no other thread can ever take.
    pub fn local() -> Lock {
        Lock { holder: this_thread().into(), home: this_thread(), ..Lock::default() }
    }

    pub fn is_local(&self) -> bool {
        self.home != 0
    }

    pub fn is_at_home(&self) -> bool {
        self.home == this_thread()
    }

    /// Takes the lock unless this thread has it already. It fails only for another thread's local lock.
    #[inline]
    pub fn acquire(&self) -> bool {
        self.try_acquire() || self.wait(this_thread())
    }

    #[inline]
    pub fn try_acquire(&self) -> bool {
        let thread = this_thread();
        self.holder.load(Ordering::Relaxed) == thread || self.try_take(thread)
    }

    #[inline]
    fn try_take(&self, thread: usize) -> bool {
        self.holder.compare_exchange(0, thread, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    #[cold]
    fn wait(&self, thread: usize) -> bool {
        if self.is_local() {
            return false;
        }
        let mut gate = self.gate.lock().unwrap_or_else(PoisonError::into_inner);
        self.waiters.fetch_add(1, Ordering::SeqCst);
        while !self.try_take(thread) {
            gate = self.released.wait_timeout(gate, LOOK_AGAIN).unwrap_or_else(PoisonError::into_inner).0;
        }
        self.waiters.fetch_sub(1, Ordering::Relaxed);
        true
    }

    /// Undoes the outermost [`Lock::acquire`].
    #[inline]
    pub fn release(&self) {
        self.holder.store(self.home, Ordering::Release);
        if self.waiters.load(Ordering::Relaxed) != 0 {
            self.released.notify_one();
        }
    }
}
