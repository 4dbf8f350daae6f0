//! The functions of Lua's C API, and the loading of C modules. Internal to Perilune.
//!
//! It exports no symbol. Each ABI is a crate that does, with [`export!`] for the functions that it takes as they are.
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
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
#![allow(non_snake_case, reason = "the C names")]

pub mod arch;
#[macro_use]
pub mod index;

pub mod additions;
pub mod auxiliary;
pub mod built_ins;
pub mod core;
pub mod extensions;
pub mod functions;
pub mod host;
pub mod lasting;
pub mod libraries;
pub mod linking;
pub mod state;
pub mod types;

pub use perilune_os::stack::exceptions::use_exceptions;
pub use perilune_os::{export_functions, stand_in_for};

use perilune_stdlib::io::{C_BRIDGE, CBridge};
use perilune_vm::Vm;

/// Exports functions of a module under their own names. Each argument is converted by `Into`.
#[macro_export]
macro_rules! export {
    (from $module:path; $(fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C-unwind" fn $name($($parameter: $type),*) $(-> $result)? {
            use $module as module;
            module::$name($($parameter.into()),*)
        }
        $crate::export_functions!($name);
    )*};
}

/// Exports `lua_ident`, for a release of Lua.
#[macro_export]
macro_rules! export_identity {
    ($release:literal) => {
        const IDENTITY: &str =
            concat!("$LuaVersion: Lua ", $release, ", as implemented by Perilune ", env!("CARGO_PKG_VERSION"), " $\0");

        #[unsafe(no_mangle)]
        #[allow(non_upper_case_globals, reason = "the C name")]
        static lua_ident: [u8; IDENTITY.len()] = *IDENTITY.as_bytes().first_chunk().expect("the lengths are equal");
    };
}

/// Lets a state's `require` and `package.loadlib` load C modules. The program must export the API to them, on
/// Linux by linking with `-Wl,--export-dynamic-symbol=lua*`.
pub fn install(vm: &mut Vm) {
    perilune_stdlib::package::set_c_loader(vm, linking::link);
    C_BRIDGE.get_or_init(|| CBridge {
        // SAFETY: a close function is a `lua_CFunction`.
        call_foreign: |vm, close| unsafe { functions::run_body(vm, close as usize, [0, 0]) },
        // SAFETY: the caller passes a `lua_State`.
        call_native: |state, close| unsafe { state::State::from_pointer(state) }.run(close) as _,
    });
}
