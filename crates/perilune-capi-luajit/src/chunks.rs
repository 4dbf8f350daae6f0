//! Loading and dumping. A chunk has the environment of the thread that loads it.

use crate::types::Lua;
use perilune_capi_core::auxiliary::load;
use perilune_capi_core::core::chunk::{self, Reader, Writer};
use perilune_capi_core::state::State;
use perilune_capi_core::types::{OK, Text};
use perilune_ext::luajit::environment;
use std::ffi::{c_int, c_void};

fn with_environment(state: State, status: c_int) -> c_int {
    let (function, own) = (state.value(-1), state.with_vm(|vm| environment::own(vm, state.thread().into())));
    if status == OK && !own.is_nil() {
        state.with_vm(|vm| vm.set_upvalue_of(function, 0, own));
    }
    status
}

fn any_mode() -> Text {
    c"bt".into()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_loadx(lua: Lua, reader: Reader, data: *mut c_void, name: Text, mode: Text) -> c_int {
    let state = lua.state();
    with_environment(state, chunk::lua_load(state, reader, data, name, mode))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_load(lua: Lua, reader: Reader, data: *mut c_void, name: Text) -> c_int {
    lua_loadx(lua, reader, data, name, any_mode())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_loadbufferx(lua: Lua, chunk: Text, size: usize, name: Text, mode: Text) -> c_int {
    let state = lua.state();
    with_environment(state, load::luaL_loadbufferx(state, chunk, size, name, mode))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_loadbuffer(lua: Lua, chunk: Text, size: usize, name: Text) -> c_int {
    luaL_loadbufferx(lua, chunk, size, name, any_mode())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_loadstring(lua: Lua, chunk: Text) -> c_int {
    luaL_loadbuffer(lua, chunk, chunk.bytes().len(), chunk)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_loadfilex(lua: Lua, path: Text, mode: Text) -> c_int {
    let state = lua.state();
    with_environment(state, load::luaL_loadfilex(state, path, mode))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_loadfile(lua: Lua, path: Text) -> c_int {
    luaL_loadfilex(lua, path, any_mode())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_dump(lua: Lua, writer: Writer, data: *mut c_void) -> c_int {
    chunk::lua_dump(lua.state(), writer, data, 0)
}

perilune_os::export_functions! {
    lua_loadx lua_load luaL_loadbufferx luaL_loadbuffer luaL_loadstring luaL_loadfilex luaL_loadfile lua_dump
}
