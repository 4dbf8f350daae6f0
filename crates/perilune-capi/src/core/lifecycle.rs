//! Making and closing a state, and the functions that a host gives it.

use crate::lasting::terminated;
use crate::state::State;
use crate::types::{CFunction, Out, Text, VERSION};
use perilune_jit::{Engine, Mode};
use perilune_vm::heap::{AllocateFn, Allocator};
use perilune_vm::{Vm, VmAddress, WarnFn};
use std::ffi::{c_char, c_int, c_void};
use std::rc::Rc;

type WarnFunction = extern "C-unwind" fn(*mut c_void, *const c_char, c_int);

const IDENTITY: &str =
    concat!("$LuaVersion: Lua 5.4.8, as implemented by Perilune ", env!("CARGO_PKG_VERSION"), " $\0");

#[unsafe(no_mangle)]
#[allow(non_upper_case_globals, reason = "the C name")]
static lua_ident: [u8; IDENTITY.len()] = *IDENTITY.as_bytes().first_chunk().expect("the lengths are equal");

pub fn new_state(allocator: Allocator) -> Option<State> {
    let mut vm = Vm::new(allocator)?;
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

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_newstate(allocate: AllocateFn, data: *mut c_void) -> Option<State> {
    // SAFETY: the manual demands this of a host's allocator.
    new_state(unsafe { Allocator::new(allocate, data) })
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_close(state: State) {
    let (vm, is_owned) = (state.host().vm(), state.host().owns_state.get());
    state.with_vm(Vm::close);
    if is_owned {
        // SAFETY: `new_state` leaked this box, and C code uses no state that it has closed.
        drop(unsafe { vm.into_box() });
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_atpanic(state: State, panic: Option<CFunction>) -> Option<CFunction> {
    state.host().panic.replace(panic)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_version(_: Option<State>) -> f64 {
    VERSION
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_getallocf(state: State, data: Out<*mut c_void>) -> AllocateFn {
    let (function, pointer) = state.with_vm(|vm| vm.allocator()).parts();
    data.set(pointer);
    function
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_setallocf(state: State, allocate: AllocateFn, data: *mut c_void) {
    // SAFETY: the manual demands this of a host's allocator, and that it can free the blocks of the one before.
    let allocator = unsafe { Allocator::new(allocate, data) };
    state.with_vm(|vm| vm.set_allocator(allocator));
}

#[unsafe(no_mangle)]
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

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_warning(state: State, message: Text, continued: c_int) {
    state.attempt(|vm| {
        vm.warn(message.bytes(), continued != 0);
        vm.raise_deferred_error()
    });
}

/// Has had no effect since Lua 5.4.3.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_setcstacklimit(_: State, _limit: u32) -> c_int {
    perilune_vm::call::MAX_C_LEVELS as c_int
}
