//! Loading and dumping chunks.

use super::call::report;
use super::stack::lua_settop;
use crate::state::State;
use crate::types::{OK, Text};
use perilune_bytecode::puc::dump;
use perilune_stdlib::chunk::{ANY_MODE, load_pieces};
use perilune_vm::{Closure, Failure, Held, Result, Vm};
use std::ffi::{c_int, c_void};

pub type Reader = extern "C-unwind" fn(State, *mut c_void, *mut usize) -> Text;
pub type Writer = extern "C-unwind" fn(State, *const u8, usize, *mut c_void) -> c_int;

/// Pushes a function that has been loaded, or the error, and returns the status.
pub fn push_loaded(state: State, loaded: Result<Closure, Failure>) -> c_int {
    let code = loaded.map(|closure| state.push(closure)).map_or_else(|failure| report(state, failure), |()| OK);
    state.attempt(|vm| {
        vm.collect_if_requested();
        vm.leave_if_closed()
    });
    code
}

pub fn name_and_mode<'a>(name: &'a Text, mode: &'a Text) -> (&'a [u8], &'a [u8]) {
    (name.optional().unwrap_or(b"?"), mode.optional().unwrap_or(ANY_MODE))
}

#[inline]
pub extern "C-unwind" fn lua_load(state: State, reader: Reader, data: *mut c_void, name: Text, mode: Text) -> c_int {
    let read = |vm: &mut Vm| {
        let mut size = 0usize;
        let arguments = [state.address(), data as usize, &raw mut size as usize];
        // SAFETY: these are a reader's arguments, and it returns null or that many bytes.
        unsafe {
            let piece = vm.call_out(reader as usize, arguments)? as *const u8;
            Ok(if piece.is_null() { Held::text("") } else { Held::new(std::ptr::slice_from_raw_parts(piece, size)) })
        }
    };
    let (name, mode) = name_and_mode(&name, &mode);
    push_loaded(state, state.enter(|vm| load_pieces(vm, name, mode, read)))
}

#[inline]
pub extern "C-unwind" fn lua_dump(state: State, writer: Writer, data: *mut c_void, strip: c_int) -> c_int {
    struct Job<'a>(Writer, &'a [u8], *mut c_void);
    extern "C-unwind" fn write(state: State, &Job(writer, bytes, data): &Job) -> c_int {
        let height = state.height() as c_int;
        let status = writer(state, bytes.as_ptr(), bytes.len(), data);
        if !state.with_vm(|vm| vm.dialect().dump_signals_end) {
            return status;
        }
        let status = if status == OK { writer(state, std::ptr::null(), 0, data) } else { status };
        lua_settop(state, height);
        status
    }
    let Some(closure) = state.value(-1).as_closure() else { return 1 };
    // The writer may raise an error, which must not skip the freeing of the bytes.
    let written = state.enter(|vm| {
        let bytes =
            vm.with_machine_stack(|vm| Ok(dump(&closure.proto.bytecode, vm.dialect().chunk_format, strip != 0)))?;
        let job = Job(writer, &bytes, data);
        // SAFETY: these are `write`'s arguments.
        unsafe { vm.call_out(write as *const () as usize, [state.address(), &raw const job as usize, 0]) }
    });
    written.unwrap_or_else(|raised| state.throw(raised)) as c_int
}
