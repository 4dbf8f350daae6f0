//! Calls, coroutines, and how a C function is run.

use crate::types::Lua;
use perilune_capi_core::core::{call, coroutine};
use perilune_capi_core::state::State;
use perilune_capi_core::types::{CFunction, MIN_STACK, Out};
use perilune_vm::{NativeData, NativeInfo, Result, Value, Vm};
use std::ffi::{c_int, c_void};

/// What `lua_yield` returns, and then the function that called it.
const YIELDS: c_int = -1;

pub static C_FUNCTION: NativeInfo = NativeInfo::new(call_function);

fn call_function(vm: &mut Vm) -> Result<usize> {
    let NativeData::CFunction(function) = vm.current_native().data.get() else {
        // SAFETY: every native of this kind is given its function when it is made.
        unsafe { std::hint::unreachable_unchecked() }
    };
    vm.reserve(MIN_STACK)?;
    let state = State::current(vm);
    let callee = Some(state.host().wrapper.get()).filter(|&wrapper| wrapper != 0).unwrap_or(function);
    // SAFETY: a `lua_CFunction` takes the first of these, and a wrapper takes both.
    match unsafe { vm.call_out(callee, [state.address(), function, 0]) }? as c_int {
        ..0 => Err(vm.yield_values(vm.height(), None)),
        count => Ok((count as usize).min(vm.height())),
    }
}

/// The yield happens when the C function returns. The resumer then finds nothing on the stack but the values.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_yield(lua: Lua, count: c_int) -> c_int {
    let (state, count) = (lua.state(), count as usize);
    let thread = state.thread();
    if !state.is_running() || !thread.is_yieldable() || !state.with_vm(|vm| vm.in_native_frame()) {
        return coroutine::lua_yieldk(state, count as c_int, 0, None);
    }
    thread.base().copy_down_from(thread.top() - count, count);
    thread.set_top(thread.base() + count);
    YIELDS
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_resume(lua: Lua, arguments: c_int) -> c_int {
    coroutine::lua_resume(lua.state(), None, arguments, Out::UNWANTED)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_call(lua: Lua, arguments: c_int, results: c_int) {
    call::lua_callk(lua.state(), arguments, results, 0, None);
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_pcall(lua: Lua, arguments: c_int, results: c_int, handler: c_int) -> c_int {
    call::lua_pcallk(lua.state(), arguments, results, handler, 0, None)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_cpcall(lua: Lua, function: CFunction, data: *mut c_void) -> c_int {
    let state = lua.state();
    // Making a function of its own could fail, which must not be raised here.
    state.push(state.host().plain_function(function));
    state.push(Value::light_userdata(data));
    lua_pcall(lua, 1, 0, 0)
}

perilune_os::export_functions!(lua_yield lua_resume lua_call lua_pcall lua_cpcall);
