//! `warn`, and the function that shows warnings on standard error.

use crate::console;
use perilune_bytecode::before_nul;
use perilune_vm::{Result, Vm};
use std::cell::Cell;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Off,
    On,
    /// Part of a message has been written.
    Continuing,
}

/// Installs the warning function of `luaL_newstate`, which the messages "@on" and "@off" switch.
pub fn install_default(vm: &mut Vm) {
    let state = Cell::new(if vm.dialect().warnings_start_on { State::On } else { State::Off });
    vm.handlers.warn = Some(Rc::new(move |_, piece, continued| {
        state.set(show(state.get(), before_nul(piece), continued));
    }));
}

fn show(state: State, piece: &[u8], continued: bool) -> State {
    match piece {
        [b'@', command @ ..] if !continued && state != State::Continuing => match command {
            b"on" => State::On,
            b"off" => State::Off,
            _ => state,
        },
        _ if state == State::Off => state,
        _ => {
            let start = if state == State::On { "Lua warning: " } else { "" };
            let (end, next) = if continued { ("", State::Continuing) } else { ("\n", State::On) };
            console::write_error(&[start.as_bytes(), piece, end.as_bytes()].concat());
            next
        }
    }
}

pub fn warn(vm: &mut Vm) -> Result<usize> {
    let count = vm.height().max(1);
    let pieces = (1..=count).map(|position| vm.check_string(position)).collect::<Result<Vec<_>>>()?;
    for (index, piece) in pieces.into_iter().enumerate() {
        vm.warn(before_nul(piece.bytes()), index + 1 < count);
        if index + 1 < count {
            // An unfinished message would run into the next.
            vm.poll_host().inspect_err(|_| vm.warn(b"", false))?;
        }
    }
    vm.raise_deferred_error().map(|()| 0)
}
