//! Registering modules, metatables and references, and the results of a process.

use crate::environments::lua_pushcclosure;
use crate::types::{Index, Lua};
use perilune_capi_core::auxiliary::modules::Registration;
use perilune_capi_core::auxiliary::{errors, metatables};
use perilune_capi_core::core::push::{lua_createtable, lua_pushstring, push_bytes};
use perilune_capi_core::core::stack::lua_rotate;
use perilune_capi_core::core::table::{lua_getfield, lua_rawget, lua_setfield, lua_settable};
use perilune_capi_core::state::State;
use perilune_capi_core::types::{GLOBALS_INDEX, List, REGISTRY_INDEX, TYPE_NIL, Text};
use perilune_vm::{Table, Value};
use std::ffi::{c_char, c_int};

/// The key that holds the first free reference, or nothing. Scripts of OpenResty's take references by this rule too.
const FREE_LIST: i64 = 0;
const NIL_REFERENCE: c_int = -1;

/// Pushes the table at a dotted name, made where there is none, or gives the offset of the part that is no table.
fn find_table(state: State, index: c_int, name: &[u8], size: c_int) -> Result<(), usize> {
    state.push(state.value(index));
    let mut offset = 0;
    for part in name.split(|&byte| byte == b'.') {
        push_bytes(state, part);
        if lua_rawget(state, -2) == TYPE_NIL {
            state.discard(1);
            lua_createtable(state, 0, if offset + part.len() == name.len() { size } else { 1 });
            push_bytes(state, part);
            state.push(state.value(-2));
            lua_settable(state, -4);
        } else if state.value(-1).as_table().is_none() {
            state.discard(2);
            return Err(offset);
        }
        state.replace_last(2, state.value(-1));
        offset += part.len() + 1;
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_findtable(lua: Lua, index: Index, name: Text, size: c_int) -> *const c_char {
    let found = find_table(lua.state(), index.get(), name.bytes(), size);
    found.map_or_else(|offset| name.pointer().wrapping_add(offset), |()| std::ptr::null())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_pushmodule(lua: Lua, name: Text, size: c_int) {
    let state = lua.state();
    let conflict = |_| state.fail(|vm| vm.error([b"name conflict for module '", name.bytes(), b"'"].concat()));
    find_table(state, REGISTRY_INDEX, b"_LOADED", 16).unwrap_or_else(conflict);
    lua_getfield(state, -1, name);
    if state.value(-1).as_table().is_none() {
        state.discard(1);
        find_table(state, GLOBALS_INDEX, name.bytes(), size).unwrap_or_else(conflict);
        state.push(state.value(-1));
        lua_setfield(state, -3, name);
    }
    state.replace_last(2, state.value(-1));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_setfuncs(lua: Lua, functions: List<Registration>, upvalues: c_int) {
    let state = lua.state();
    for Registration { name, function } in functions.until(|entry| entry.name.pointer().is_null()) {
        (0..upvalues).for_each(|_| state.push(state.value(-upvalues)));
        match function {
            Some(function) => lua_pushcclosure(lua, function, upvalues),
            None => {
                state.discard(upvalues as usize);
                state.push(false);
            }
        }
        lua_setfield(state, -upvalues - 2, name);
    }
    state.discard(upvalues as usize);
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_openlib(lua: Lua, name: Text, functions: List<Registration>, upvalues: c_int) {
    if !name.pointer().is_null() {
        luaL_pushmodule(lua, name, functions.until(|entry| entry.name.pointer().is_null()).count() as c_int);
        lua_rotate(lua.state(), -upvalues - 1, 1);
    }
    luaL_setfuncs(lua, functions, upvalues);
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_register(lua: Lua, name: Text, functions: List<Registration>) {
    luaL_openlib(lua, name, functions, 0);
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_newmetatable(lua: Lua, name: Text) -> c_int {
    let state = lua.state();
    if lua_getfield(state, REGISTRY_INDEX, name) != TYPE_NIL {
        return 0;
    }
    state.discard(1);
    lua_createtable(state, 0, 0);
    state.push(state.value(-1));
    lua_setfield(state, REGISTRY_INDEX, name);
    1
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_getmetafield(lua: Lua, index: Index, name: Text) -> c_int {
    (metatables::luaL_getmetafield(lua.state(), index.get(), name) != TYPE_NIL).into()
}

fn first_free(table: Table) -> i64 {
    table.get_integer(FREE_LIST).to_integer().unwrap_or(0)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_ref(lua: Lua, index: Index) -> c_int {
    let state = lua.state();
    let (table, value) = (state.table(index.get()), state.value(-1));
    let reference = match first_free(table) {
        _ if value.is_nil() => NIL_REFERENCE.into(),
        0 => state
            .allocate(|vm| Ok(table.length() + 1).and_then(|new| vm.raw_set_integer(table, new, value).map(|()| new))),
        free => state.allocate(|vm| {
            let next = table.get_integer(free);
            vm.raw_set_integer(table, free, value)
                .and_then(|()| vm.raw_set_integer(table, FREE_LIST, next))
                .map(|()| free)
        }),
    };
    state.discard(1);
    reference as c_int
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_unref(lua: Lua, index: Index, reference: c_int) {
    let (state, reference) = (lua.state(), i64::from(reference));
    if reference >= 0 {
        let table = state.table(index.get());
        state.allocate(|vm| {
            vm.raw_set_integer(table, reference, table.get_integer(FREE_LIST))?;
            vm.raw_set_integer(table, FREE_LIST, reference.into())
        });
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_execresult(lua: Lua, status: c_int) -> c_int {
    let state = lua.state();
    if status == -1 {
        return errors::luaL_fileresult(state, 0, Text::NULL);
    }
    let (how, code) = match perilune_os::process::Ending::of(status) {
        perilune_os::process::Ending::Signal(number) => (c"signal", number),
        perilune_os::process::Ending::Exit(code) => (c"exit", code),
    };
    state.push(if status == 0 { Value::TRUE } else { Value::NIL });
    lua_pushstring(state, how.into());
    state.push(i64::from(code));
    3
}

perilune_os::export_functions! {
    luaL_findtable luaL_pushmodule luaL_setfuncs luaL_openlib luaL_register luaL_newmetatable luaL_getmetafield luaL_ref
    luaL_unref luaL_execresult
}
