//! A timer on one thread's CPU time. Its signal handler notes where the machine was, and alerts a target.
//!
//! The handler writes only to a static mailbox, so a signal that comes after its timer has gone does no harm.

use crate::time::read_clock;
use std::ffi::{c_int, c_void};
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

struct Mailbox {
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
static MAILBOXES: [Mailbox; MAX_TIMERS] = unsafe { mem::zeroed() };

/// The timer's identifier is kept as a number, which leaves this `Send`.
pub struct Timer {
    id: usize,
    clock: libc::clockid_t,
    started_at: Duration,
    mailbox: &'static Mailbox,
}

fn check(result: c_int) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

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
        let (mut id, mut clock) = (ptr::null_mut(), 0);
        // SAFETY: zeroes are valid for both structures, and the calls write only to the two locals.
        let created = unsafe {
            let sa_sigaction = on_signal as extern "C" fn(_, _, _) as libc::sighandler_t;
            let action =
                libc::sigaction { sa_sigaction, sa_flags: libc::SA_SIGINFO | libc::SA_RESTART, ..mem::zeroed() };
            let mut event: libc::sigevent = mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGPROF);
            event.sigev_notify_thread_id = libc::gettid();
            event.sigev_value.sival_ptr = ptr::from_ref(mailbox).cast_mut().cast();
            libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock);
            check(libc::sigaction(libc::SIGPROF, &action, ptr::null_mut()))
                .and_then(|()| check(libc::timer_create(clock, &mut event, &mut id)))
        };
        created.inspect_err(|_| mailbox.taken.store(false, SeqCst))?;
        mailbox.alert.store(alert as *mut (), SeqCst);
        mailbox.target.store(ptr::from_ref(target).cast_mut().cast(), SeqCst);
        let timer = Timer { id: id as usize, clock, started_at: read_clock(clock), mailbox };
        let interval = interval.clamp(Duration::from_micros(100), Duration::from_secs(3600));
        let time = libc::timespec { tv_sec: interval.as_secs() as _, tv_nsec: interval.subsec_nanos() as _ };
        let schedule = libc::itimerspec { it_interval: time, it_value: time };
        // SAFETY: the timer has just been made.
        check(unsafe { libc::timer_settime(id, 0, &schedule, ptr::null_mut()) }).map(|()| timer)
    }

    /// The thread's CPU time since the start.
    pub fn elapsed(&self) -> Duration {
        read_clock(self.clock).saturating_sub(self.started_at)
    }

    /// [`Timer::elapsed`], for another thread to ask.
    pub fn stopwatch(&self) -> impl Fn() -> Duration + Send + use<> {
        let (clock, started_at) = (self.clock, self.started_at);
        move || read_clock(clock).saturating_sub(started_at)
    }

    /// The expirations since the last call, if there were any.
    #[inline]
    pub fn take(&self) -> Option<Ticks> {
        let mailbox = self.mailbox;
        (mailbox.count.load(Relaxed) != 0).then(|| Ticks {
            count: mailbox.count.swap(0, SeqCst),
            program_counter: mailbox.program_counter.load(Relaxed),
            registers: mailbox.registers.each_ref().map(|word| word.load(Relaxed)),
            stack: mailbox.stack.each_ref().map(|word| word.load(Relaxed)),
        })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is this one's own.
        unsafe { libc::timer_delete(self.id as libc::timer_t) };
        self.mailbox.target.store(ptr::null_mut(), SeqCst);
        // The state may have moved to this thread while a handler runs on the other.
        while self.mailbox.users.load(SeqCst) != 0 {
            std::thread::yield_now();
        }
        self.mailbox.taken.store(false, SeqCst);
    }
}

extern "C" fn on_signal(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes both to a handler with `SA_SIGINFO`. The value is only compared.
    let (sender, context) = unsafe { ((*info).si_value().sival_ptr, &*context.cast::<libc::ucontext_t>()) };
    let Some(mailbox) = MAILBOXES.iter().find(|mailbox| ptr::addr_eq(*mailbox, sender)) else { return };
    mailbox.users.fetch_add(1, SeqCst);
    let target = mailbox.target.load(SeqCst);
    if !target.is_null() {
        let (program_counter, stack_pointer, registers) = machine_state(context);
        mailbox.program_counter.store(program_counter, Relaxed);
        mailbox.registers.iter().zip(registers).for_each(|(word, register)| word.store(register, Relaxed));
        let stack = mailbox.stack_bounds[0].load(Relaxed)..mailbox.stack_bounds[1].load(Relaxed);
        for (index, word) in mailbox.stack.iter().enumerate() {
            let address = (stack_pointer as *const usize).wrapping_add(index);
            let is_readable = stack.contains(&stack_pointer) && stack.contains(&address.addr()) && address.is_aligned();
            // SAFETY: the word lies in the used part of this thread's stack.
            word.store(if is_readable { unsafe { address.read_volatile() } } else { 0 }, Relaxed);
        }
        mailbox.count.fetch_add(1, SeqCst);
        // SAFETY: the alert takes a reference to the target. A timer clears its target, and waits for the users,
        // before the target goes.
        unsafe { mem::transmute::<*mut (), fn(*mut ())>(mailbox.alert.load(SeqCst))(target) };
    }
    mailbox.users.fetch_sub(1, SeqCst);
}

/// The program counter, the stack pointer, and the general registers with those that calls preserve first.
#[cfg(target_arch = "x86_64")]
fn machine_state(context: &libc::ucontext_t) -> (usize, usize, impl Iterator<Item = usize>) {
    use libc::*;
    let read = |register: c_int| context.uc_mcontext.gregs[register as usize] as usize;
    let preserved = [REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15];
    let others = [REG_RAX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_R8, REG_R9, REG_R10, REG_R11];
    (read(REG_RIP), read(REG_RSP), preserved.into_iter().chain(others).map(read))
}

#[cfg(target_arch = "aarch64")]
fn machine_state(context: &libc::ucontext_t) -> (usize, usize, impl Iterator<Item = usize>) {
    let machine = &context.uc_mcontext;
    (machine.pc as usize, machine.sp as usize, machine.regs.iter().rev().map(|&register| register as usize))
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn machine_state(_: &libc::ucontext_t) -> (usize, usize, impl Iterator<Item = usize>) {
    (0, 0, std::iter::empty())
}
