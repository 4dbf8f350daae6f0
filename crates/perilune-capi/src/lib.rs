//! Lua 5.4's C API, binary compatible, and the loading of C modules. The exported C functions are public; the Rust
//! API is internal to Perilune.
//!
//! `state` and `index` say how an entry point reaches the VM. Entry points may be unwound, by a panic function that
//! throws or by a thread's cancellation, and own nothing while they call C.
//!
//! # Safety
//!
//! This crate is unsafe throughout. It keeps [`perilune_vm`]'s contract, and takes it that C code keeps the manual's:
//! valid pointers, acceptable indices, and one system thread at a time. An allocator does not use its state, and a signal
//! handler calls only `lua_sethook`. The types of the parameters stand for that promise, and no other crate can make one.

// Other processors have no `arch`, and so no C API.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#![allow(non_snake_case, reason = "the C names")]

#[macro_use]
mod arch;
#[macro_use]
mod index;

mod auxiliary;
mod built_ins;
mod core;
mod extensions;
mod functions;
mod host;
mod lasting;
mod libraries;
mod linking;
mod state;
mod types;

use perilune_stdlib::io::{C_BRIDGE, CBridge};
use perilune_vm::Vm;

/// Lets a state's `require` and `package.loadlib` load C modules. The program must export the API to them, by
/// linking with `-Wl,--export-dynamic-symbol=lua*`.
pub fn install(vm: &mut Vm) {
    perilune_stdlib::package::set_c_loader(vm, linking::link);
    C_BRIDGE.get_or_init(|| CBridge {
        // SAFETY: a close function is a `lua_CFunction`.
        call_foreign: |vm, close| unsafe { functions::run_body(vm, close as usize, [0, 0]) },
        // SAFETY: the caller passes a `lua_State`.
        call_native: |state, close| unsafe { state::State::from_pointer(state) }.run(close) as _,
    });
}
