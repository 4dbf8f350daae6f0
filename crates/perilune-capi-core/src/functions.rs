//! C functions as Lua values.
//!
//! A C function is a native of the kind [`C_FUNCTION`], with its address as its data.

use crate::state::State;
use crate::types::{CFunction, KFunction, MIN_STACK, status_code};
use foldhash::HashMap;
use perilune_vm::call::Continuation;
use perilune_vm::object::ImmortalNative;
use perilune_vm::{Native, NativeData, NativeInfo, Result, Status, Value, Vm};
use std::ffi::c_int;

pub static C_FUNCTION: NativeInfo = NativeInfo::new(call_function);

fn call_function(vm: &mut Vm) -> Result<usize> {
    let NativeData::CFunction(function) = vm.current_native().data.get() else {
        // SAFETY: every native of this kind is given its function when it is made.
        unsafe { std::hint::unreachable_unchecked() }
    };
    // SAFETY: natives of this kind hold a `lua_CFunction`.
    unsafe { run_body(vm, function, [0, 0]) }
}

pub fn continuation(function: KFunction, context: isize) -> Continuation {
    fn call(vm: &mut Vm, status: Status, [function, context]: [usize; 2]) -> Result<usize> {
        // SAFETY: the data below holds a `lua_KFunction`.
        unsafe { run_body(vm, function, [status_code(status) as usize, context]) }
    }
    Continuation { function: call, data: [function as usize, context as usize] }
}

/// Runs C code as the body of the current frame.
///
/// # Safety
/// `function` takes a state and perhaps these two arguments, and returns the count of its results.
#[inline(always)]
pub unsafe fn run_body(vm: &mut Vm, function: usize, rest: [usize; 2]) -> Result<usize> {
    vm.reserve(MIN_STACK)?;
    let state = State::current(vm);
    // SAFETY: the caller's promise.
    let count = unsafe { state.call_with_room(vm, MIN_STACK, function, rest) }? as c_int;
    state.require_values(count);
    let count = (count as u32 as usize).min(state.height());
    if state.thread().has_variable_to_close(state.thread().base()) {
        return vm.close_variables_and_return(count);
    }
    Ok(count)
}

/// The one value of each C function without upvalues. In Lua such functions are equal when their addresses are, and
/// pushing one raises no error.
#[derive(Default)]
pub struct PlainFunctions {
    by_address: HashMap<usize, Native>,
    #[expect(clippy::vec_box, reason = "Lua values point into the boxes")]
    storage: Vec<Box<ImmortalNative>>,
}

impl PlainFunctions {
    #[inline]
    pub fn get(&mut self, function: CFunction, kind: &'static NativeInfo) -> Native {
        *self.by_address.entry(function as usize).or_insert_with(|| {
            let storage = Box::new(ImmortalNative::new(kind));
            let native = storage.native();
            native.data.set(NativeData::CFunction(function as usize));
            self.storage.push(storage);
            native
        })
    }

    /// Has `function` stand for the built-in function that `native` gives, unless it already stands for something.
    pub fn alias(&mut self, function: CFunction, native: impl FnOnce() -> Native) {
        self.by_address.entry(function as usize).or_insert_with(native);
    }
}

pub fn plain_function(vm: &mut Vm, function: CFunction) -> Value {
    State::current(vm).host().plain_function(function).into()
}
