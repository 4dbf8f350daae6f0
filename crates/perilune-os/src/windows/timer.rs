//! Windows has no timer on CPU time. A thread watches the timed one's clock, and stops it for a moment at each tick.

use super::thread::Thread;
use crate::timer::Mailbox;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEMORY_BASIC_INFORMATION, PAGE_GUARD, VirtualQuery};

/// The clock moves in larger steps than this.
const SHORTEST_WAIT: Duration = Duration::from_millis(2);

pub struct Alarm {
    timed: Arc<Thread>,
    /// Dropping the sender ends the watcher.
    watcher: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Alarm {
    pub fn start(mailbox: &'static Mailbox, interval: Duration) -> io::Result<Alarm> {
        let (timed, (stop, stopped)) = (Arc::new(Thread::current()?), mpsc::channel());
        let (thread, mut due) = (timed.clone(), timed.time() + interval);
        let watch = move || {
            let mut wait = interval;
            while stopped.recv_timeout(wait.max(SHORTEST_WAIT)) == Err(RecvTimeoutError::Timeout) {
                let now = thread.time();
                if now >= due {
                    sample(&thread, mailbox);
                    due += interval * ((now - due).div_duration_f64(interval) as u32 + 1);
                }
                wait = due.saturating_sub(now);
            }
        };
        Ok(Alarm { timed, watcher: Some((stop, Builder::new().name("perilune-ticks".into()).spawn(watch)?)) })
    }

    /// Reads the timed thread's CPU time, from any thread.
    pub fn clock(&self) -> impl Fn() -> Duration + Send + use<> {
        let timed = self.timed.clone();
        move || timed.time()
    }
}

fn sample(thread: &Thread, mailbox: &Mailbox) {
    let _ = thread.while_stopped(|at| {
        let preserved = [at.Rbx, at.Rbp, at.R12, at.R13, at.R14, at.R15, at.Rsi, at.Rdi];
        let registers = preserved.into_iter().chain([at.Rax, at.Rcx, at.Rdx, at.R8, at.R9, at.R10, at.R11]);
        let stack_pointer = Some(at.Rsp as usize).filter(|&address| has_been_touched(address)).unwrap_or(0);
        // SAFETY: the thread is suspended in this state.
        unsafe { mailbox.deliver(at.Rip as usize, stack_pointer, registers.map(|word| word as usize)) };
    });
}

/// A new frame may reach into the stack's guard page, which only its own thread may touch.
fn has_been_touched(address: usize) -> bool {
    // SAFETY: zeroes are a valid record, and the call writes only to that.
    unsafe {
        let mut page: MEMORY_BASIC_INFORMATION = std::mem::zeroed();
        VirtualQuery(address as *const _, &mut page, size_of_val(&page));
        page.State == MEM_COMMIT && page.Protect & PAGE_GUARD == 0
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        if let Some((stop, watcher)) = self.watcher.take() {
            drop(stop);
            let _ = watcher.join();
        }
    }
}
