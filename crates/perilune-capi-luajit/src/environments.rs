//! Environments. A new function or userdata has that of the running function, and a new thread that of its maker.

use crate::types::{Index, Lua};
use perilune_capi_core::core::{coroutine, push};
use perilune_capi_core::extensions::lua_recyclethread;
use perilune_capi_core::index::misuse;
use perilune_capi_core::state::State;
use perilune_capi_core::types::CFunction;
use perilune_ext::luajit::environment;
use perilune_vm::{NativeData, Table, Value};
use std::ffi::{c_int, c_void};

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_getfenv(lua: Lua, index: Index) {
    let state = lua.state();
    let object = Some(state.value(index.get())).filter(|&object| environment::has_environment(object));
    state.push(object.map(|object| state.with_vm(|vm| environment::of_object(vm, object))));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_setfenv(lua: Lua, index: Index) -> c_int {
    let state = lua.state();
    let (object, table) =
        (state.value(index.get()), state.value(-1).as_table().unwrap_or_else(|| misuse("table expected")));
    let has_environment = environment::has_environment(object);
    if has_environment {
        state.allocate(|vm| environment::set_for_object(vm, object, table));
    }
    state.discard(1);
    has_environment.into()
}

/// The environment of the running function, or else of the thread, unless that is just the globals.
#[inline]
fn inherited(state: State) -> Option<Table> {
    let function = Some((state.thread().base() - 1).get()).filter(|function| function.is_function());
    state.with_vm(|vm| environment::own(vm, function.unwrap_or(state.thread().into()))).as_table()
}

fn give_last(state: State, table: Table) {
    let object = state.value(-1);
    state.allocate(|vm| environment::set_for_object(vm, object, table));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_newuserdata(lua: Lua, size: usize) -> *mut c_void {
    let state = lua.state();
    let address = push::lua_newuserdatauv(state, size, 1);
    inherited(state).inspect(|&table| give_last(state, table));
    address
}

/// Each function is an object of its own, since it can be given an environment.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_pushcclosure(lua: Lua, function: CFunction, upvalues: c_int) {
    let state = lua.state();
    if upvalues == 0 {
        let kind = state.host().function_kind.get();
        let native = state.allocate(|vm| vm.new_native(kind, &[]));
        native.data.set(NativeData::CFunction(function as usize));
        state.push(native);
        state.collect_if_due();
    } else {
        push::lua_pushcclosure(state, function, upvalues);
    }
    inherited(state).inspect(|&table| give_last(state, table));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_newthread(lua: Lua) -> State {
    let state = lua.state();
    let (made, thread) = (coroutine::lua_newthread(state), state.value(-1));
    state.allocate(|vm| environment::bequeath(vm, thread));
    made
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_resetthread(lua: Lua, recycled: State) {
    let (state, thread) = (lua.state(), Value::from(recycled.thread()));
    lua_recyclethread(state, recycled);
    state.allocate(|vm| environment::bequeath(vm, thread));
}

perilune_os::export_functions! {
    lua_getfenv lua_setfenv lua_newuserdata lua_pushcclosure lua_newthread lua_resetthread
}
