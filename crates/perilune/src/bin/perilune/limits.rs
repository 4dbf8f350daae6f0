//! `--timeout` and `--max-memory`.

use perilune_host::limits::{TIMEOUT_MESSAGE, impose_deadline};
use perilune_host::program::last_look::{take_traceback, trace_limits, traceback_through_coroutines};
use perilune_os::files;
use perilune_os::process::{self, ForkHandlers};
use perilune_os::signal::spawn_without_signals;
use perilune_stdlib::console;
use perilune_vm::{Vm, VmAddress};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

/// How long after the deadline a script that has not stopped by itself is taken to be blocked in the system.
const GRACE: Duration = Duration::from_millis(25);
/// How long its buffered output may wait then for a reader that has stopped reading.
const FLUSH_TIME: Duration = Duration::from_millis(500);

/// The deadline, the program's name, and its state.
static WATCHED: OnceLock<(Instant, Vec<u8>, VmAddress)> = OnceLock::new();

/// Locked while the program does long work of its own, which the watchdog must not take for a blocked script.
static OWN_WORK: Mutex<()> = Mutex::new(());

/// Set before the watchdog forks, since that child needs no watchdog.
static IS_LOOKING: AtomicBool = AtomicBool::new(false);

/// Set by whichever thread gets to decide how the process ends.
static IS_ENDING: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub timeout: Option<Duration>,
    pub max_memory: Option<usize>,
}

/// A positive decimal number, times the factor of the unit after it.
fn quantity(text: &[u8], factor_of: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some(number.parse::<f64>().ok()? * factor_of(unit)?).filter(|&quantity| quantity > 0.0)
}

pub fn parse_duration(text: &[u8]) -> Option<Duration> {
    let seconds = quantity(text, |unit| match unit {
        "ms" => Some(0.001),
        "s" | "" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    });
    Duration::try_from_secs_f64(seconds?).ok()
}

pub fn parse_size(text: &[u8]) -> Option<usize> {
    let bytes = quantity(text, |unit| match unit.to_ascii_uppercase().as_bytes() {
        [] | [b'B'] => Some(1.0),
        [prefix] | [prefix, b'B'] | [prefix, b'I', b'B'] => {
            b"KMGT".iter().position(|known| known == prefix).map(|index| 1024f64.powi(index as i32 + 1))
        }
        _ => None,
    });
    bytes.filter(|bytes| (1.0..usize::MAX as f64).contains(bytes)).map(|bytes| bytes as usize)
}

impl Limits {
    pub fn any(self) -> bool {
        self.timeout.is_some() || self.max_memory.is_some()
    }

    /// Starts the clock.
    pub fn impose(self, vm: &mut Vm, program: &[u8]) -> io::Result<()> {
        if self.any() {
            trace_limits(vm);
        }
        if let Some(timeout) = self.timeout
            && let Some(deadline) = Instant::now().checked_add(timeout)
        {
            impose_deadline(vm, deadline)?;
            WATCHED.get_or_init(|| (deadline, program.to_vec(), vm.address()));
            files::prepare_to_flush();
            start_watchdog()?;
            ForkHandlers { in_child: Some(watch_child), ..ForkHandlers::default() }.install()?;
        }
        if self.max_memory.is_some() {
            vm.set_memory_limit(self.max_memory);
        }
        Ok(())
    }
}

fn timeout_report(program: &[u8]) -> Vec<u8> {
    [program, b": ", TIMEOUT_MESSAGE.as_bytes(), b"\n"].concat()
}

/// A script that waits for input, for a child process or in C code reaches no safepoint.
fn start_watchdog() -> io::Result<()> {
    let (deadline, program, state) = WATCHED.get().expect("there is a deadline");
    spawn_without_signals("perilune-watch", || {
        thread::sleep(deadline.saturating_duration_since(Instant::now()).saturating_add(GRACE));
        while OWN_WORK.try_lock().is_err() {
            drop(OWN_WORK.lock());
            thread::sleep(GRACE);
        }
        end_blocked_script(program, *state);
    })
}

/// Lets `work` end, even if the deadline has passed.
pub fn with_watchdog_held(work: impl FnOnce()) {
    let _held = OWN_WORK.lock();
    work();
}

/// If this fails, the deadline still stops the child at a safepoint.
extern "C" fn watch_child() {
    if !IS_LOOKING.load(Ordering::SeqCst) {
        IS_ENDING.store(false, Ordering::SeqCst);
        let _ = start_watchdog();
    }
}

/// The script's thread may go on at any moment, so its frames are read in a copy of the process, where it cannot,
/// or on Windows while it is suspended. Only those under a native are sure to be up to date.
fn traceback_of_blocked_script(state: VmAddress) -> Vec<u8> {
    IS_LOOKING.store(true, Ordering::SeqCst);
    let look = move || {
        // SAFETY: the state is never freed, and the thread that has it does not exist in the copy. If that thread was
        // in the middle of changing it, no more than the copy is lost.
        let vm = unsafe { &mut *state.pointer() };
        let is_in_native = vm.thread().has_frames() && vm.in_native_frame();
        if is_in_native { traceback_through_coroutines(vm, vm.thread()) } else { Vec::new() }
    };
    process::ask_copy(1, look).unwrap_or_default()
}

fn end_blocked_script(program: &[u8], state: VmAddress) {
    if IS_ENDING.swap(true, Ordering::SeqCst) {
        return;
    }
    within_flush_time(files::flush_around_blocked_thread);
    let report = timeout_report(program);
    within_flush_time(move || _ = io::Write::write_all(&mut io::stderr(), &report));
    within_flush_time(move || _ = io::Write::write_all(&mut io::stderr(), &traceback_of_blocked_script(state)));
    process::run_chores();
    // The other thread may be in the middle of anything that `exit` would run.
    process::fail_at_once()
}

fn within_flush_time(write: impl FnOnce() + Send + 'static) {
    let (done, waiting) = mpsc::channel::<()>();
    let _ = spawn_without_signals("perilune-flush", move || {
        write();
        drop(done);
    });
    let _ = waiting.recv_timeout(FLUSH_TIME);
}

/// Reports a deadline that stopped the state, which has been closed. Tells whether none did.
pub fn conclude(vm: &Vm, program: &[u8]) -> bool {
    while IS_ENDING.swap(true, Ordering::SeqCst) {
        thread::park();
    }
    if vm.is_aborting() {
        files::flush_all();
        console::write_error(&[timeout_report(program), take_traceback(vm)].concat());
    }
    !vm.is_aborting()
}
