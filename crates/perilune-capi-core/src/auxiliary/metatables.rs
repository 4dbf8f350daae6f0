//! Metatables by name, and the operations that consult metamethods.

use super::arguments::type_error;
use crate::core::push::{lua_createtable, lua_pushstring};
use crate::core::read::{lua_tolstring, userdata_address};
use crate::core::table::{get, lua_getfield, lua_setfield, lua_setmetatable};
use crate::state::State;
use crate::types::{Out, REGISTRY_INDEX, TYPE_NIL, Text};
use perilune_vm::Value;
use std::ffi::{c_char, c_int, c_void};

#[inline]
pub extern "C-unwind" fn luaL_newmetatable(state: State, name: Text) -> c_int {
    if lua_getfield(state, REGISTRY_INDEX, name) != TYPE_NIL {
        return 0;
    }
    state.discard(1);
    lua_createtable(state, 0, 2);
    state.extend_room(1);
    lua_pushstring(state, name);
    lua_setfield(state, -2, c"__name".into());
    state.push(state.value(-1));
    lua_setfield(state, REGISTRY_INDEX, name);
    1
}

#[inline]
pub extern "C-unwind" fn luaL_setmetatable(state: State, name: Text) {
    lua_getfield(state, REGISTRY_INDEX, name);
    lua_setmetatable(state, -2);
}

#[inline]
pub extern "C-unwind" fn luaL_testudata(state: State, index: c_int, name: Text) -> *mut c_void {
    let key = state.string(name);
    let expected = get(state, state.with_vm(|vm| vm.registry()).into(), key.into()).as_table();
    let value = state.value(index);
    let matches = expected.is_some() && state.with_vm(|vm| vm.metatable_of(value)) == expected;
    if matches { userdata_address(value) } else { std::ptr::null_mut() }
}

#[inline]
pub extern "C-unwind" fn luaL_checkudata(state: State, index: c_int, name: Text) -> *mut c_void {
    let address = luaL_testudata(state, index, name);
    if address.is_null() { type_error(state, index, name.bytes()) } else { address }
}

fn metafield(state: State, index: c_int, name: Text) -> Option<Value> {
    let value = state.value(index);
    let metatable = state.with_vm(|vm| vm.metatable_of(value))?;
    Some(metatable.get(state.string(name))).filter(|field| !field.is_nil())
}

#[inline]
pub extern "C-unwind" fn luaL_getmetafield(state: State, index: c_int, name: Text) -> c_int {
    metafield(state, index, name).map_or(TYPE_NIL, |field| state.push_typed(field))
}

#[inline]
pub extern "C-unwind" fn luaL_callmeta(state: State, index: c_int, name: Text) -> c_int {
    let Some(method) = metafield(state, index, name) else { return 0 };
    let object = state.value(index);
    state.push(state.run(|vm| vm.call_for_value(method, &[object])));
    1
}

#[inline]
pub extern "C-unwind" fn luaL_tolstring(state: State, index: c_int, length: Out<usize>) -> *const c_char {
    let value = state.value(index);
    state.push(state.run(|vm| vm.display(value)));
    state.collect_if_due();
    lua_tolstring(state, -1, length)
}

#[inline]
pub extern "C-unwind" fn luaL_len(state: State, index: c_int) -> i64 {
    let value = state.value(index);
    state.run(|vm| vm.integer_length(value))
}
