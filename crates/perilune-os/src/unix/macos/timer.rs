//! macOS has no timer on a thread's CPU time. So another thread watches that time, and stops the first to look at it.

use crate::signal::spawn_without_signals;
use crate::timer::Mailbox;
use libc::{KERN_SUCCESS, kern_return_t, mach_port_t};
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;
use std::{io, mem};

unsafe extern "C" {
    safe static mach_task_self_: mach_port_t;
    safe fn mach_thread_self() -> mach_port_t;
    fn mach_port_deallocate(task: mach_port_t, port: mach_port_t) -> kern_return_t;
    fn thread_suspend(thread: mach_port_t) -> kern_return_t;
    fn thread_resume(thread: mach_port_t) -> kern_return_t;
    fn thread_get_state(thread: mach_port_t, flavour: c_int, state: *mut usize, count: *mut u32) -> kern_return_t;
}

/// Where the words of a thread's state lie.
struct Layout {
    flavour: c_int,
    words: usize,
    program_counter: usize,
    stack_pointer: usize,
    /// Those that calls preserve come first.
    registers: &'static [usize],
}

/// `x86_thread_state64_t`.
#[cfg(target_arch = "x86_64")]
const STATE: Layout = Layout {
    flavour: 4,
    words: 21,
    program_counter: 16,
    stack_pointer: 7,
    registers: &[1, 6, 12, 13, 14, 15, 0, 2, 3, 5, 4, 8, 9, 10, 11],
};

/// `arm_thread_state64_t`.
#[cfg(target_arch = "aarch64")]
#[rustfmt::skip]
const STATE: Layout = Layout {
    flavour: 6,
    words: 34,
    program_counter: 32,
    stack_pointer: 31,
    registers: &[
        30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0,
    ],
};

/// A right to a thread. Unlike a `pthread_t`, it may outlive that: calls then fail.
struct Thread {
    port: mach_port_t,
    /// A forked child has none of its parent's rights.
    process: u32,
}

impl Thread {
    fn time(&self) -> Duration {
        let duration = |time: libc::time_value_t| Duration::new(time.seconds as u64, 1000 * time.microseconds as u32);
        // SAFETY: zeroes are such a record, and the count is its size.
        let info = unsafe {
            let (mut info, mut count) = (mem::zeroed::<libc::thread_basic_info>(), libc::THREAD_BASIC_INFO_COUNT);
            libc::thread_info(self.port, libc::THREAD_BASIC_INFO as _, (&raw mut info).cast(), &mut count);
            info
        };
        duration(info.user_time) + duration(info.system_time)
    }

    fn sample(&self, mailbox: &Mailbox) {
        let (mut state, mut count) = ([0; STATE.words], 2 * STATE.words as u32);
        // SAFETY: the count is that of the state's halves. The thread is stopped while the mailbox reads its stack, and
        // that takes no lock which it could hold.
        unsafe {
            if thread_suspend(self.port) != KERN_SUCCESS {
                return;
            }
            if thread_get_state(self.port, STATE.flavour, state.as_mut_ptr(), &mut count) == KERN_SUCCESS {
                let registers = STATE.registers.iter().map(|&index| state[index]);
                mailbox.deliver(state[STATE.program_counter], state[STATE.stack_pointer], registers);
            }
            thread_resume(self.port);
        }
    }

    fn is_of_this_process(&self) -> bool {
        self.process == std::process::id()
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        if self.is_of_this_process() {
            // SAFETY: the right is this value's own.
            unsafe { mach_port_deallocate(mach_task_self_, self.port) };
        }
    }
}

pub(crate) struct Alarm {
    thread: Arc<Thread>,
    /// Dropping the first stops the watcher, which hangs up on the second when it has stopped.
    watcher: Option<(Sender<()>, std::sync::Mutex<Receiver<()>>)>,
}

impl Alarm {
    /// Delivers to `mailbox` after each `interval` of the calling thread's CPU time, until it is dropped.
    pub fn start(mailbox: &'static Mailbox, interval: Duration) -> io::Result<Alarm> {
        let thread = Arc::new(Thread { port: mach_thread_self(), process: std::process::id() });
        let ((stop, stopping), (alive, stopped), watched) = (channel(), channel(), thread.clone());
        spawn_without_signals("perilune-profiler", move || {
            let (_alive, mut due, mut wait) = (alive, watched.time() + interval, interval);
            while stopping.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let now = watched.time();
                if now >= due {
                    watched.sample(mailbox);
                    due = (due + interval).max(now);
                }
                // CPU time passes no faster than the clock's. The bound spares a thread that is blocked.
                wait = (due - now).max(interval / 4);
            }
        })?;
        Ok(Alarm { thread, watcher: Some((stop, stopped.into())) })
    }

    /// Reads the timed thread's CPU time, from any thread.
    pub fn clock(&self) -> impl Fn() -> Duration + Send + use<> {
        let thread = self.thread.clone();
        move || thread.time()
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        match self.watcher.take() {
            Some((stop, stopped)) if self.thread.is_of_this_process() => {
                drop(stop);
                _ = stopped.into_inner().map(|stopped| stopped.recv());
            }
            absent => mem::forget(absent),
        }
    }
}
