//! Error messages and results, and a state that reports its own.

use crate::core::call::lua_error;
use crate::core::format::{Arguments, append_formatted, push_written};
use crate::core::lifecycle::new_bare_state;
use crate::state::State;
use crate::types::Text;
use perilune_bytecode::before_nul;
use perilune_stdlib::base::warnings;
use perilune_stdlib::console;
use perilune_stdlib::system::{Errno, give_exit_status, give_outcome};
use perilune_vm::heap::Allocator;
use perilune_vm::{Dialect, Vm};
use std::ffi::c_int;

/// `luaL_newstate`.
pub fn new_reporting_state(dialect: Dialect) -> Option<State> {
    let state = new_bare_state(dialect, Allocator::default())?;
    state.host().panic.set(Some(report_panic));
    state.with_vm(warnings::install_default);
    Some(state)
}

pub extern "C-unwind" fn report_panic(state: State) -> c_int {
    let error = state.value(-1);
    let message = error.as_bytes().unwrap_or(b"error object is not a string");
    console::write_error(&[b"PANIC: unprotected error in call to Lua API (", before_nul(message), b")\n"].concat());
    0
}

#[inline]
pub extern "C-unwind" fn luaL_where(state: State, level: c_int) {
    push_written(state, |vm, text| {
        *text = vm.position(level as usize);
        Ok(())
    });
}

pub extern "C-unwind" fn raise_formatted(state: State, format: Text, arguments: Arguments) -> ! {
    state.extend_room(1);
    push_written(state, |vm, text| {
        *text = vm.position(1);
        append_formatted(vm, text, format, arguments)
    });
    lua_error(state)
}

#[inline]
pub extern "C-unwind" fn luaL_traceback(state: State, subject: State, message: Text, level: c_int) {
    push_written(state, |vm, text| {
        if let Some(message) = message.optional() {
            *text = [message, b"\n"].concat();
        }
        let trace = |vm: &mut Vm| vm.traceback(subject.thread(), level as usize);
        text.extend(if subject.host().vm() == vm.address() { trace(vm) } else { subject.with_vm(trace) });
        Ok(())
    });
}

#[inline]
pub extern "C-unwind" fn luaL_fileresult(state: State, succeeded: c_int, name: Text) -> c_int {
    let outcome = Errno::unless(succeeded != 0);
    state.allocate(|vm| give_outcome(vm, outcome, name.c_string())) as c_int
}

#[inline]
pub extern "C-unwind" fn luaL_execresult(state: State, status: c_int) -> c_int {
    let errno = Errno::last();
    let has_failed = status != 0 && errno != Errno(0);
    state.allocate(|vm| if has_failed { errno.give(vm, None) } else { give_exit_status(vm, status) }) as c_int
}
