//! `--dap` and `--debug`.

mod console;
mod listing;
mod terminal;

use crate::options::Options;
use perilune_debugger::{Control, dap};
use perilune_host::setup::Trust;
use perilune_stdlib::console::write_error;
use perilune_vm::Vm;
use std::sync::Arc;

pub use perilune_debugger::announce_script;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Protocol,
    Terminal,
}

#[derive(Default)]
pub struct Debugging {
    pub mode: Option<Mode>,
    control: Option<Arc<Control>>,
}

fn complain(options: &Options, message: &str) -> bool {
    write_error(&[options.program_name(), b": ", message.as_bytes(), b"\n"].concat());
    false
}

/// Comes before the state is made, since a client gives the script, its folder and its environment. Tells whether to
/// go on.
pub fn prepare(options: &mut Options) -> bool {
    let Some(mode) = options.debugging.mode else { return true };
    match (mode, options.script) {
        _ if options.setup.trust == Trust::Sandbox => return complain(options, "a sandbox cannot be debugged"),
        _ if options.bytecode.is_some() => return complain(options, "'-b' runs no script to debug"),
        (Mode::Terminal, None) => return complain(options, "'--debug' needs a script"),
        (Mode::Protocol, script) if script.is_some() || options.interactive => {
            return complain(options, "'--dap' takes no script and no '-i': the client names the script in 'launch'");
        }
        _ => {}
    }
    let control = Control::new(options.setup.spoken().rules());
    if mode == Mode::Protocol {
        // SAFETY: no other thread has been started.
        let launch = match unsafe { dap::launch(&control) } {
            Ok(launch) => launch,
            Err(error) => return complain(options, &format!("cannot start the debugger: {error}")),
        };
        // The script's name is never an option, nor standard input.
        options.arguments.extend(launch.program.starts_with('-').then(|| b"--".to_vec()));
        options.script = Some(options.arguments.len());
        options.arguments.extend([launch.program].into_iter().chain(launch.args).map(String::into_bytes));
        if launch.no_debug {
            return true;
        }
    }
    options.debugging.control = Some(control);
    true
}

/// Gives the state the debugger that was asked for, if any. Tells whether to go on.
pub fn attach(vm: &mut Vm, options: &Options) -> bool {
    let Some(control) = &options.debugging.control else { return true };
    if options.debugging.mode == Some(Mode::Terminal) {
        terminal::install(vm, control);
    }
    perilune_debugger::attach(vm, control).map_or_else(|error| complain(options, &error.to_string()), |()| true)
}
