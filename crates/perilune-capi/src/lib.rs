//! Lua 5.4's C API, binary compatible: the names that it does not share with 5.5's.

// Other processors have no C API.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
#![allow(non_snake_case, reason = "the C names")]

pub use perilune_capi_common::perilune_use_exceptions;
pub use perilune_capi_core::export_additions;

use perilune_bytecode::dialect::Dialect;
use perilune_capi_core::auxiliary::errors::new_reporting_state;
use perilune_capi_core::core::lifecycle::{AllocatorData, new_bare_state};
use perilune_capi_core::state::State;
use perilune_capi_core::types::AllocateFn;
use perilune_capi_core::{core, export, export_identity, libraries};
use std::ffi::c_int;
use std::sync::OnceLock;

/// What the states that C code makes are to speak, in a program whose modules are not built for 5.4.
pub static DIALECT_OF_MODULES: OnceLock<Dialect> = OnceLock::new();

fn dialect() -> Dialect {
    DIALECT_OF_MODULES.get().copied().unwrap_or(Dialect::LUA_54)
}

export_identity!("5.4.8");
perilune_capi_core::stand_in_for!(if DIALECT_OF_MODULES.get().is_some() { c"lua55.dll" } else { c"lua54.dll" });
perilune_capi_core::export_functions!(lua_newstate luaL_newstate lua_version);

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_newstate(allocate: AllocateFn, data: AllocatorData) -> Option<State> {
    new_bare_state(dialect(), data.with(allocate))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_newstate() -> Option<State> {
    new_reporting_state(dialect())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_version(state: Option<State>) -> f64 {
    state.map_or_else(|| dialect().version_number(), |state| state.with_vm(|vm| vm.dialect().version_number())).into()
}

export! {
    from core::coroutine;
    fn lua_resetthread(state: State) -> c_int;
}

export! {
    from core::lifecycle;
    fn lua_setcstacklimit(unused: State, limit: u32) -> c_int;
}

export! {
    from libraries;
    fn luaL_openlibs(state: State);
}
