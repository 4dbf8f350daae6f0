//! A POSIX timer on a thread's clock, which signals that thread.

use crate::time::read_clock;
use crate::timer::{MAILBOXES, Mailbox};
use std::ffi::{c_int, c_void};
use std::time::Duration;
use std::{io, mem, ptr};

/// The timer's identifier is kept as a number, which leaves this `Send`.
pub(crate) struct Alarm {
    id: usize,
    clock: libc::clockid_t,
}

fn check(result: c_int) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl Alarm {
    /// Delivers to `mailbox` after each `interval` of the calling thread's CPU time, until it is dropped.
    pub fn start(mailbox: &'static Mailbox, interval: Duration) -> io::Result<Alarm> {
        let (mut id, mut clock) = (ptr::null_mut(), 0);
        // SAFETY: zeroes are valid for both structures, and the calls write only to the two locals.
        unsafe {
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
        }?;
        let alarm = Alarm { id: id as usize, clock };
        let time = libc::timespec { tv_sec: interval.as_secs() as _, tv_nsec: interval.subsec_nanos() as _ };
        let schedule = libc::itimerspec { it_interval: time, it_value: time };
        // SAFETY: the timer has just been made.
        check(unsafe { libc::timer_settime(id, 0, &schedule, ptr::null_mut()) }).map(|()| alarm)
    }

    /// Reads the timed thread's CPU time, from any thread.
    pub fn clock(&self) -> impl Fn() -> Duration + Send + use<> {
        let clock = self.clock;
        move || read_clock(clock)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: the timer is this one's own.
        unsafe { libc::timer_delete(self.id as libc::timer_t) };
    }
}

extern "C" fn on_signal(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes both to a handler with `SA_SIGINFO`. The value is only compared.
    let (sender, context) = unsafe { ((*info).si_value().sival_ptr, &*context.cast::<libc::ucontext_t>()) };
    let Some(mailbox) = MAILBOXES.iter().find(|mailbox| ptr::addr_eq(*mailbox, sender)) else { return };
    let (program_counter, stack_pointer, registers) = machine_state(context);
    // SAFETY: the timer signals the thread that it times.
    unsafe { mailbox.deliver(program_counter, stack_pointer, registers) };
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

#[cfg(target_arch = "riscv64")]
fn machine_state(context: &libc::ucontext_t) -> (usize, usize, impl Iterator<Item = usize>) {
    // The program counter has the place of the register that is always zero.
    let read = |register: usize| context.uc_mcontext.__gregs[register] as usize;
    (read(0), read(2), [8, 9].into_iter().chain(18..32).chain(10..18).chain(5..8).map(read))
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")))]
fn machine_state(_: &libc::ucontext_t) -> (usize, usize, impl Iterator<Item = usize>) {
    (0, 0, std::iter::empty())
}
