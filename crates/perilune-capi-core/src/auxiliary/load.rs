//! Loading from strings and files.

use crate::core::chunk::{name_and_mode, push_loaded};
use crate::state::{State, retrying};
use crate::types::{ERROR_FILE, Text};
use perilune_stdlib::chunk::{ANY_MODE, FileError, load_file};
use perilune_vm::Vm;
use perilune_vm::call::Handler;
use std::ffi::c_int;

#[inline]
pub extern "C-unwind" fn luaL_loadbufferx(state: State, chunk: Text, size: usize, name: Text, mode: Text) -> c_int {
    let (name, mode) = name_and_mode(&name, &mode);
    let load = |vm: &mut _| retrying(vm, |vm| vm.load(chunk.counted(size), name, mode));
    push_loaded(state, state.enter(|vm| vm.protect_with(Handler::Inherited, 0, load)))
}

#[inline]
pub extern "C-unwind" fn luaL_loadstring(state: State, chunk: Text) -> c_int {
    luaL_loadbufferx(state, chunk, chunk.bytes().len(), chunk, c"bt".into())
}

#[inline]
pub extern "C-unwind" fn luaL_loadfilex(state: State, path: Text, mode: Text) -> c_int {
    let load = |vm: &mut Vm| Ok(load_file(vm, path.optional(), mode.optional().unwrap_or(ANY_MODE)));
    let refuse = |vm: &mut Vm, raised| Err(FileError::Rejected(vm.take_error(raised)));
    match state.enter(|vm| vm.with_machine_stack(load).unwrap_or_else(|raised| refuse(vm, raised))) {
        Ok(closure) => push_loaded(state, Ok(closure)),
        Err(FileError::Rejected(failure)) => push_loaded(state, Err(failure)),
        Err(FileError::Unreadable(message)) => {
            state.push(message);
            ERROR_FILE
        }
    }
}
