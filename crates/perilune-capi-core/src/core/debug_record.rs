//! The two layouts of `lua_Debug`, and the functions that take whichever a state's dialect has.

use super::debug::{self, Activation};
use crate::state::State;
use crate::types::Text;
use perilune_vm::debug::HookEvent;
use std::ffi::{c_char, c_int, c_void};

/// The fields in which the layouts differ. They are all numbers.
pub trait CallFields {
    /// Gives the byte that comes before the fields.
    fn describe(&mut self, is_tail_call: bool, added_arguments: u8) -> u8;
    fn set_transfer(&mut self, first_and_count: (usize, usize));
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct NarrowCall {
    transfer: [u16; 2],
}

impl CallFields for NarrowCall {
    fn describe(&mut self, is_tail_call: bool, _: u8) -> u8 {
        is_tail_call.into()
    }

    fn set_transfer(&mut self, (first, count): (usize, usize)) {
        self.transfer = [first as u16, count as u16];
    }
}

#[repr(C)]
pub struct WideCall {
    is_tail_call: u8,
    transfer: [c_int; 2],
}

impl CallFields for WideCall {
    fn describe(&mut self, is_tail_call: bool, added_arguments: u8) -> u8 {
        self.is_tail_call = is_tail_call.into();
        added_arguments
    }

    fn set_transfer(&mut self, (first, count): (usize, usize)) {
        self.transfer = [first as c_int, count as c_int];
    }
}

/// A `lua_Debug *`, which is null only for `lua_getlocal`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct DebugRecord(*mut c_void);

/// Evaluates `$body` with the record in its layout.
macro_rules! in_layout {
    ($state:expr, $record:expr, |$activation:ident| $body:expr) => {
        if $state.with_vm(|vm| vm.dialect().debug_record_is_wide) {
            // SAFETY: C code passes the record that its dialect's header declares.
            let $activation = unsafe { &mut *$record.0.cast::<Activation<WideCall>>() };
            $body
        } else {
            // SAFETY: as above.
            let $activation = unsafe { &mut *$record.0.cast::<Activation<NarrowCall>>() };
            $body
        }
    };
}

impl DebugRecord {
    pub(super) fn event(self, state: State) -> HookEvent {
        in_layout!(state, self, |activation| activation.event())
    }
}

#[inline]
pub extern "C-unwind" fn lua_getstack(state: State, level: c_int, record: DebugRecord) -> c_int {
    in_layout!(state, record, |activation| debug::lua_getstack(state, level, activation))
}

#[inline]
pub extern "C-unwind" fn lua_getinfo(state: State, options: Text, record: DebugRecord) -> c_int {
    in_layout!(state, record, |activation| debug::lua_getinfo(state, options, activation))
}

#[inline]
pub extern "C-unwind" fn lua_getlocal(state: State, record: DebugRecord, number: c_int) -> *const c_char {
    if record.0.is_null() {
        return debug::lua_getlocal::<NarrowCall>(state, None, number);
    }
    in_layout!(state, record, |activation| debug::lua_getlocal(state, Some(activation), number))
}

#[inline]
pub extern "C-unwind" fn lua_setlocal(state: State, record: DebugRecord, number: c_int) -> *const c_char {
    in_layout!(state, record, |activation| debug::lua_setlocal(state, activation, number))
}
