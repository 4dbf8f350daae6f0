//! Making a state, and steering its collector.

use crate::calls::C_FUNCTION;
use crate::types::Lua;
use perilune_bytecode::dialect::Dialect;
use perilune_capi_core::auxiliary::errors::report_panic;
use perilune_capi_core::core::lifecycle::{AllocatorData, new_state};
use perilune_capi_core::core::{collector, stack};
use perilune_capi_core::state::State;
use perilune_capi_core::types::AllocateFn;
use perilune_ext::luajit::collector::exchange_parameter;
use perilune_stdlib::console;
use perilune_stdlib::package::add_extension;
use perilune_vm::heap::Allocator;
use perilune_vm::{Result, Vm};
use std::ffi::c_int;
use std::rc::Rc;

const IDENTITY: &str = concat!("LuaJIT 2.1, as implemented by Perilune ", env!("CARGO_PKG_VERSION"), "\0");

#[unsafe(no_mangle)]
#[allow(non_upper_case_globals, reason = "the C name")]
static luaJIT_ident: [u8; IDENTITY.len()] = *IDENTITY.as_bytes().first_chunk().expect("the lengths are equal");

/// The most room that `lua_checkstack` grants a C function.
const MAX_C_STACK: usize = 8000;

fn prepare(vm: &mut Vm) -> Result<()> {
    let has_additions = std::env::var_os("PERILUNE_LUA52COMPAT").is_some_and(|value| value == "1");
    perilune_capi_core::use_exceptions();
    perilune_ext::luajit::speak(vm, if has_additions { Dialect::LUAJIT_WITH_ADDITIONS } else { Dialect::LUAJIT });
    State::current(vm).host().function_kind.set(&C_FUNCTION);
    perilune_ffi::expect_reentry(vm);
    perilune_ext::offer_modules(vm);
    perilune_ext::install_ffi(vm);
    add_extension(vm, "jit.profile", perilune_host::profiler::open_module);
    add_extension(vm, "jit.bcsave", perilune_host::program::bytecode::open_module);
    add_extension(vm, "jit.stats", perilune_jit::open_statistics);
    // The only warnings are the errors of finalizers and of callbacks.
    vm.handlers.warn = Some(Rc::new(|_: &mut Vm, piece: &[u8], is_continued: bool| {
        console::write_error(&[piece, if is_continued { b"" } else { b"\n" }].concat());
    }));
    vm.vacate_registry()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_newstate(allocate: AllocateFn, data: AllocatorData) -> Option<State> {
    new_state(data.with(allocate), prepare)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_newstate() -> Option<State> {
    extern "C-unwind" fn panic(state: State) -> c_int {
        report_panic(state);
        perilune_os::process::exit(libc::EXIT_FAILURE)
    }
    new_state(Allocator::default(), prepare).inspect(|state| state.host().panic.set(Some(panic)))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_version(_: Option<State>) -> &'static f64 {
    &501.0
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_checkstack(lua: Lua, count: c_int) -> c_int {
    let (state, count) = (lua.state(), count.max(0));
    if state.height() + count as usize > MAX_C_STACK { 0 } else { stack::lua_checkstack(state, count) }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_gc(lua: Lua, option: c_int, data: c_int) -> c_int {
    const COUNT: c_int = 3;
    const COUNT_REMAINDER: c_int = 4;
    const SET_PAUSE: c_int = 6;
    const SET_STEP_MULTIPLIER: c_int = 7;
    let state = lua.state();
    match option {
        COUNT => (state.with_vm(|vm| vm.memory_used()) / 1024) as c_int,
        COUNT_REMAINDER => (state.with_vm(|vm| vm.memory_used()) % 1024) as c_int,
        SET_PAUSE | SET_STEP_MULTIPLIER => {
            state.enter(|vm| exchange_parameter(vm, option == SET_STEP_MULTIPLIER, data))
        }
        0..=9 => collector::lua_gc(state, option, data.max(0) as isize, 0, 0),
        _ => -1,
    }
}

perilune_os::export_functions!(lua_newstate luaL_newstate lua_version lua_checkstack lua_gc);
perilune_os::stand_in_for!(c"lua51.dll");
