//! What the user wants of the debugger. It is kept apart from the state, which may be busy or idle for long.

use crate::{Breakpoint, Resume, Stop, lock};
use perilune_vm::Dialect;
use perilune_vm::interrupt::{Interrupts, Reason};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

/// Talks to the user. Both methods are called on the state's thread.
pub trait Frontend: Send + Sync {
    /// The program has stopped, and stays so until this returns.
    fn stopped(&self, stop: &mut Stop) -> Resume;

    /// Shows a line from a log breakpoint, or about a condition that has failed.
    fn log(&self, line: &str);
}

/// Which errors stop the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ErrorStops {
    /// No error does.
    #[default]
    None,
    /// Those that no Lua code is going to catch.
    Uncaught,
    /// Every one.
    All,
}

/// The default is a debugger that nobody is using.
#[derive(Clone, Default)]
pub struct Settings {
    /// Nothing stops without one.
    pub frontend: Option<Arc<dyn Frontend>>,
    /// In the order in which they were set.
    pub breakpoints: Vec<Arc<Breakpoint>>,
    /// Which errors stop the program.
    pub error_stops: ErrorStops,
    /// Whether to stop at the start of the script that [`announce_script`](crate::announce_script) tells of.
    pub stops_on_entry: bool,
}

struct Target(NonNull<Interrupts>);

// SAFETY: interrupts may be raised from any thread, and the pointer is dropped, under its lock, before they are freed.
unsafe impl Send for Target {}

/// The side of a state's debugger that any thread may use. The state takes up changes at its next safepoint.
pub struct Control {
    pub(crate) dialect: Dialect,
    settings: Mutex<Settings>,
    target: Mutex<Option<Target>>,
    last_breakpoint: AtomicU64,
    pub(crate) wants_pause: AtomicBool,
    pub(crate) wants_cancel: AtomicBool,
    /// Set once no front end can come any more, so that another debugger may take the state.
    pub(crate) is_retired: AtomicBool,
}

impl Control {
    /// For a state that speaks `dialect`.
    pub fn new(dialect: Dialect) -> Arc<Control> {
        Arc::new(Control {
            dialect,
            settings: Mutex::default(),
            target: Mutex::default(),
            last_breakpoint: AtomicU64::new(0),
            wants_pause: AtomicBool::new(false),
            wants_cancel: AtomicBool::new(false),
            is_retired: AtomicBool::new(false),
        })
    }

    /// A copy of the settings.
    pub fn settings(&self) -> Settings {
        lock(&self.settings).clone()
    }

    /// Changes the settings.
    pub fn change<T>(&self, change: impl FnOnce(&mut Settings) -> T) -> T {
        let result = change(&mut lock(&self.settings));
        self.ring();
        result
    }

    /// Stops the program at the next instruction that it runs, and ends an evaluation that is under way.
    pub fn pause(&self) {
        self.note_pause();
        self.ring();
    }

    /// The half of [`Control::pause`] that a signal handler may call. It must then raise [`Reason::Debugger`].
    pub fn note_pause(&self) {
        self.wants_pause.store(true, Ordering::SeqCst);
        self.wants_cancel.store(true, Ordering::SeqCst);
    }

    /// Takes back a pause that has been served in another way, or that has only ended an evaluation.
    pub fn forget_pause(&self) {
        self.wants_pause.store(false, Ordering::SeqCst);
    }

    /// Ends an evaluation that is under way.
    pub(crate) fn cancel(&self) {
        self.wants_cancel.store(true, Ordering::SeqCst);
        self.ring();
    }

    pub(crate) fn next_breakpoint_id(&self) -> u64 {
        self.last_breakpoint.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// # Safety
    /// This is called again, with nothing, before the interrupts move or are freed.
    pub(crate) unsafe fn aim_at(&self, interrupts: Option<&Interrupts>) {
        *lock(&self.target) = interrupts.map(|interrupts| Target(interrupts.into()));
    }

    fn ring(&self) {
        if let Some(Target(interrupts)) = &*lock(&self.target) {
            // SAFETY: the state has not let go, and cannot while the lock is held.
            unsafe { interrupts.as_ref() }.raise(Reason::Debugger);
        }
    }
}
