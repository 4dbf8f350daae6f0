//! The debugger's side of the terminal. It writes to standard error, so that the script's output stays its own.

use perilune_debugger::{Control, printable};
use perilune_os::debugging::pause_on_next_interrupt;
use perilune_stdlib::console;
use perilune_vm::Vm;
use perilune_vm::interrupt::{Interrupts, Reason};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use std::ffi::c_int;
use std::io::{self, IsTerminal};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock};

const PROMPT: &str = "(debug) ";

static CONTROL: OnceLock<Arc<Control>> = OnceLock::new();
static INTERRUPTS: AtomicPtr<Interrupts> = AtomicPtr::new(ptr::null_mut());

/// Lets [`catch_interrupt`] pause this state, which must last until the process ends.
pub fn aim_interrupts_at(vm: &Vm, control: &Arc<Control>) {
    CONTROL.get_or_init(|| control.clone());
    INTERRUPTS.store(ptr::from_ref(vm.interrupts()).cast_mut(), Ordering::SeqCst);
}

/// Has the next Ctrl-C pause the program, or end an evaluation.
pub fn catch_interrupt() {
    extern "C" fn on_signal(_: c_int) {
        CONTROL.get().inspect(|control| control.note_pause());
        // SAFETY: the pointer is null, or into the state given to `aim_interrupts_at`.
        unsafe { INTERRUPTS.load(Ordering::SeqCst).as_ref() }.inspect(|it| it.raise(Reason::Debugger));
    }
    // SAFETY: the handler only touches atomics.
    unsafe { pause_on_next_interrupt(on_signal) };
}

/// Shows lines of text, in which no character can control the terminal.
pub fn say(text: &str) {
    console::flush_output();
    let lines: String = text.split('\n').map(|line| printable(line.as_bytes()) + "\n").collect();
    console::write_error(lines.as_bytes());
}

/// Where commands come from: an editor on a terminal, or else the lines of standard input.
pub struct Commands(Option<DefaultEditor>);

impl Commands {
    pub fn open() -> Commands {
        let config = || Config::builder().behavior(Behavior::PreferTerm).auto_add_history(true).build();
        Commands(io::stdin().is_terminal().then(|| DefaultEditor::with_config(config()).ok()).flatten())
    }

    pub fn are_typed(&self) -> bool {
        self.0.is_some()
    }

    /// Nothing at the end of the input.
    pub fn next(&mut self) -> Option<String> {
        console::flush_output();
        let Some(editor) = &mut self.0 else {
            let line = String::from_utf8_lossy(&console::read_line()?).trim().to_owned();
            say(&format!("{PROMPT}{line}"));
            return Some(line);
        };
        loop {
            match editor.readline(PROMPT) {
                Ok(line) => return Some(line.trim().to_owned()),
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => say("that is not UTF-8"),
                Err(_) => return None,
            }
        }
    }
}
