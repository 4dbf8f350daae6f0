//! Windows has no timer on CPU time. A thread watches the timed one's clock, and stops it for a moment at each tick.

use super::thread::Thread;
use crate::timer::Mailbox;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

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
        // SAFETY: the thread is suspended in this state.
        unsafe { mailbox.deliver(at.Rip as usize, at.Rsp as usize, registers.map(|word| word as usize)) };
    });
}

impl Drop for Alarm {
    fn drop(&mut self) {
        if let Some((stop, watcher)) = self.watcher.take() {
            drop(stop);
            let _ = watcher.join();
        }
    }
}
