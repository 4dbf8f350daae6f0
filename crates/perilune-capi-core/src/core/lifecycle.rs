//! Making and closing a state, and the functions that a host gives it.

use crate::lasting::terminated;
use crate::state::State;
use crate::types::{CFunction, Out, Text};
use perilune_jit::{Engine, Mode};
use perilune_vm::heap::{AllocateFn, Allocator};
use perilune_vm::{Dialect, Result, Vm, VmAddress, WarnFn};
use std::ffi::{c_char, c_int, c_void};
use std::rc::Rc;

pub type WarnFunction = extern "C-unwind" fn(*mut c_void, *const c_char, c_int);

/// `prepare` comes before all else that is done to the state.
pub fn new_state(allocator: Allocator, prepare: impl FnOnce(&mut Vm) -> Result<()>) -> Option<State> {
    let mut vm = Vm::new(allocator)?;
    prepare(&mut vm).ok()?;
    vm.distrust_host_stacks();
    crate::install(&mut vm);
    follow_environment(&mut vm);
    let state = State::current(&mut vm);
    VmAddress::leak(vm);
    state.host().owns_state.set(true);
    Some(state)
}

/// The variables mean what they mean to the `perilune` program. There is nobody to tell of a bad one.
fn follow_environment(vm: &mut Vm) {
    let variable = |name| std::env::var(name).unwrap_or_default();
    if let Some(mut options) = Mode::from_name(variable("PERILUNE_JIT").as_bytes()).unwrap_or_default().options() {
        let _ = options.apply_debug_list(&variable("PERILUNE_JIT_DEBUG"));
        Engine::install(vm, options);
    }
    if variable("PERILUNE_GC") == "stress" {
        vm.set_gc_stress(true);
    }
}

/// The pointer that C code passes with an allocator.
#[repr(transparent)]
pub struct AllocatorData(*mut c_void);

impl AllocatorData {
    pub fn pointer(&self) -> *mut c_void {
        self.0
    }

    pub fn with(self, allocate: AllocateFn) -> Allocator {
        // SAFETY: the manual demands this of a host's allocator, and that it can free the blocks of any before it.
        unsafe { Allocator::new(allocate, self.0) }
    }
}

/// `lua_newstate`.
pub fn new_bare_state(dialect: Dialect, allocator: Allocator) -> Option<State> {
    new_state(allocator, |vm| vm.speak(dialect))
}

#[inline]
pub extern "C-unwind" fn lua_close(state: State) {
    let (vm, is_owned) = (state.host().vm(), state.host().owns_state.get());
    state.with_vm(Vm::close);
    if is_owned {
        // SAFETY: `new_state` leaked this box, and C code uses no state that it has closed.
        drop(unsafe { vm.into_box() });
    }
}

#[inline]
pub extern "C-unwind" fn lua_atpanic(state: State, panic: Option<CFunction>) -> Option<CFunction> {
    state.host().panic.replace(panic)
}

#[inline]
pub extern "C-unwind" fn lua_getallocf(state: State, data: Out<*mut c_void>) -> AllocateFn {
    let (function, pointer) = state.with_vm(|vm| vm.allocator()).parts();
    data.set(pointer);
    function
}

#[inline]
pub extern "C-unwind" fn lua_setallocf(state: State, allocate: AllocateFn, data: AllocatorData) {
    state.with_vm(|vm| vm.set_allocator(data.with(allocate)));
}

#[inline]
pub extern "C-unwind" fn lua_setwarnf(state: State, function: Option<WarnFunction>, data: *mut c_void) {
    let warn = function.map(|function| -> WarnFn {
        Rc::new(move |vm: &mut Vm, piece: &[u8], continued: bool| {
            let piece = terminated(piece);
            let arguments = [data as usize, piece.as_ptr() as usize, continued.into()];
            // SAFETY: these are a warning function's arguments.
            if let Err(failure) = vm.protect(|vm| unsafe { vm.call_out(function as usize, arguments) }) {
                vm.defer_error(failure);
            }
        })
    });
    state.with_vm(|vm| vm.handlers.warn = warn);
}

#[inline]
pub extern "C-unwind" fn lua_warning(state: State, message: Text, continued: c_int) {
    state.attempt(|vm| {
        vm.warn(message.bytes(), continued != 0);
        vm.raise_deferred_error()
    });
}

/// Has had no effect since Lua 5.4.3.
#[inline]
pub extern "C-unwind" fn lua_setcstacklimit(_: State, _limit: u32) -> c_int {
    perilune_vm::call::MAX_C_LEVELS as c_int
}
