//! A timer on one thread's CPU time. Each expiration notes where the machine was, and alerts a target.
//!
//! It writes only to a static mailbox, so one that comes after its timer has gone does no harm.

use crate::system::timer::Alarm;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};
use std::time::Duration;
use std::{io, mem, ptr};

const MAX_TIMERS: usize = 64;
const REGISTERS: usize = 32;
/// Enough to reach the registers that a few nested helpers have saved.
const STACK_WORDS: usize = 256;

/// Some expirations of a timer, and the machine at the last of them.
pub struct Ticks {
    pub count: u32,
    pub program_counter: usize,
    pub registers: [usize; REGISTERS],
    /// From the stack pointer up.
    pub stack: [usize; STACK_WORDS],
}

pub(crate) struct Mailbox {
    taken: AtomicBool,
    target: AtomicPtr<()>,
    /// A `fn(&T)`, where the target is a `T`.
    alert: AtomicPtr<()>,
    /// How many handlers are using the target.
    users: AtomicU32,
    /// The bounds of the thread's stack.
    stack_bounds: [AtomicUsize; 2],
    count: AtomicU32,
    program_counter: AtomicUsize,
    registers: [AtomicUsize; REGISTERS],
    stack: [AtomicUsize; STACK_WORDS],
}

// SAFETY: zero is a value of every atomic.
pub(crate) static MAILBOXES: [Mailbox; MAX_TIMERS] = unsafe { mem::zeroed() };

pub struct Timer {
    alarm: Alarm,
    started_at: Duration,
    /// Is given up only once the alarm has been dropped.
    mailbox: Lease,
}

struct Lease(&'static Mailbox);

impl Timer {
    /// Calls `alert` after each `interval` of the calling thread's CPU time, rounded up to the system's tick.
    ///
    /// # Safety
    /// The timer is dropped before `target`, and `alert` does only what a signal handler may.
    pub unsafe fn start<T>(target: &T, alert: fn(&T), interval: Duration) -> io::Result<Timer> {
        let mailbox = MAILBOXES.iter().find(|mailbox| !mailbox.taken.swap(true, SeqCst));
        let mailbox = mailbox.ok_or_else(|| io::Error::other("too many profilers are running"))?;
        let bounds = crate::memory::stack_bounds();
        mailbox.stack_bounds.iter().zip([bounds.start, bounds.end]).for_each(|(bound, at)| bound.store(at, SeqCst));
        mailbox.count.store(0, SeqCst);
        mailbox.alert.store(alert as *mut (), SeqCst);
        mailbox.target.store(ptr::from_ref(target).cast_mut().cast(), SeqCst);
        let lease = Lease(mailbox);
        let alarm = Alarm::start(mailbox, interval.clamp(Duration::from_micros(100), Duration::from_secs(3600)))?;
        Ok(Timer { started_at: alarm.clock()(), alarm, mailbox: lease })
    }

    /// The thread's CPU time since the start.
    pub fn elapsed(&self) -> Duration {
        self.stopwatch()()
    }

    /// [`Timer::elapsed`], for another thread to ask.
    pub fn stopwatch(&self) -> impl Fn() -> Duration + Send + use<> {
        let (clock, started_at) = (self.alarm.clock(), self.started_at);
        move || clock().saturating_sub(started_at)
    }

    /// The expirations since the last call, if there were any.
    #[inline]
    pub fn take(&self) -> Option<Ticks> {
        let mailbox = self.mailbox.0;
        (mailbox.count.load(Relaxed) != 0).then(|| Ticks {
            count: mailbox.count.swap(0, SeqCst),
            program_counter: mailbox.program_counter.load(Relaxed),
            registers: mailbox.registers.each_ref().map(|word| word.load(Relaxed)),
            stack: mailbox.stack.each_ref().map(|word| word.load(Relaxed)),
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.target.store(ptr::null_mut(), SeqCst);
        // The state may have moved to this thread while a handler runs on the other.
        while self.0.users.load(SeqCst) != 0 {
            std::thread::yield_now();
        }
        self.0.taken.store(false, SeqCst);
    }
}

impl Mailbox {
    /// Notes an expiration, and alerts the target. The registers that calls preserve come first. A signal handler may
    /// call this.
    ///
    /// # Safety
    /// The timed thread is stopped in the given state: it is suspended, or this runs in its signal handler.
    pub(crate) unsafe fn deliver(
        &self,
        program_counter: usize,
        stack_pointer: usize,
        registers: impl Iterator<Item = usize>,
    ) {
        self.users.fetch_add(1, SeqCst);
        let target = self.target.load(SeqCst);
        if !target.is_null() {
            self.program_counter.store(program_counter, Relaxed);
            self.registers.iter().zip(registers).for_each(|(word, register)| word.store(register, Relaxed));
            let stack = self.stack_bounds[0].load(Relaxed)..self.stack_bounds[1].load(Relaxed);
            for (index, word) in self.stack.iter().enumerate() {
                let address = (stack_pointer as *const usize).wrapping_add(index);
                let is_readable =
                    stack.contains(&stack_pointer) && stack.contains(&address.addr()) && address.is_aligned();
                // SAFETY: the word lies in the used part of the stopped thread's stack.
                word.store(if is_readable { unsafe { address.read_volatile() } } else { 0 }, Relaxed);
            }
            self.count.fetch_add(1, SeqCst);
            // SAFETY: the alert takes a reference to the target. A timer clears its target, and waits for the users,
            // before the target goes.
            unsafe { mem::transmute::<*mut (), fn(*mut ())>(self.alert.load(SeqCst))(target) };
        }
        self.users.fetch_sub(1, SeqCst);
    }
}
