//! Building and registering modules.

use super::arguments::luaL_checkstack;
use crate::core::call::lua_callk;
use crate::core::push::{lua_createtable, lua_pushcclosure, lua_pushstring};
use crate::core::stack::lua_absindex;
use crate::core::table::{lua_getfield, lua_setfield, lua_setglobal};
use crate::state::State;
use crate::types::{CFunction, List, REGISTRY_INDEX, Text};
use perilune_bytecode::number::{Number, NumberText};
use std::ffi::c_int;

/// `luaL_Reg`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Registration {
    pub name: Text,
    pub function: Option<CFunction>,
}

#[inline]
pub extern "C-unwind" fn luaL_checkversion_(state: State, version: f64, number_sizes: usize) {
    if number_sizes != size_of::<i64>() * 16 + size_of::<f64>() {
        state.fail(|vm| vm.error("core and library have incompatible numeric types"));
    }
    let own = f64::from(state.with_vm(|vm| vm.dialect().version_number()));
    if version != own {
        let [needed, provided] = [version, own].map(|version| NumberText::new(Number::Float(version)));
        let pieces =
            [b"version mismatch: app. needs ", needed.as_bytes(), b", Lua core provides ", provided.as_bytes()];
        state.fail(|vm| vm.error(pieces.concat()));
    }
}

#[inline]
pub extern "C-unwind" fn luaL_setfuncs(state: State, functions: List<Registration>, upvalues: c_int) {
    luaL_checkstack(state, upvalues.max(1), c"too many upvalues".into());
    let table = lua_absindex(state, -upvalues - 1);
    for Registration { name, function } in functions.until(|entry| entry.name.pointer().is_null()) {
        match function {
            Some(function) => {
                (table + 1..=table + upvalues).for_each(|upvalue| state.push(state.value(upvalue)));
                lua_pushcclosure(state, function, upvalues);
            }
            None => state.push(false),
        }
        lua_setfield(state, table, name);
    }
    state.discard(upvalues as usize);
}

#[inline]
pub extern "C-unwind" fn luaL_getsubtable(state: State, index: c_int, name: Text) -> c_int {
    let parent = lua_absindex(state, index);
    lua_getfield(state, parent, name);
    if state.value(-1).as_table().is_some() {
        return 1;
    }
    state.discard(1);
    state.extend_room(2);
    lua_createtable(state, 0, 0);
    state.push(state.value(-1));
    lua_setfield(state, parent, name);
    0
}

#[inline]
pub extern "C-unwind" fn luaL_requiref(state: State, name: Text, open: CFunction, is_global: c_int) {
    state.extend_room(3);
    luaL_getsubtable(state, REGISTRY_INDEX, c"_LOADED".into());
    lua_getfield(state, -1, name);
    if !state.value(-1).is_truthy() {
        state.discard(1);
        lua_pushcclosure(state, open, 0);
        lua_pushstring(state, name);
        lua_callk(state, 1, 1, 0, None);
        state.push(state.value(-1));
        lua_setfield(state, -3, name);
    }
    state.replace_last(2, state.value(-1));
    if is_global != 0 {
        state.push(state.value(-1));
        lua_setglobal(state, name);
    }
}
