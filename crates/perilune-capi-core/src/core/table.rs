//! Reading and writing tables, metatables and user values.

use crate::index::misuse;
use crate::state::State;
use crate::types::{TYPE_NONE, Text};
use perilune_vm::rules::index_plainly;
use perilune_vm::{Event, Table, Userdata, Value};
use std::ffi::{c_int, c_void};

/// `object[key]`. The key need not be rooted.
#[inline(always)]
pub fn get(state: State, object: Value, key: Value) -> Value {
    #[inline(never)]
    fn with_metamethods(state: State, object: Value, key: Value) -> Value {
        state.run(|vm| vm.index(object, key))
    }
    index_plainly(object, key).unwrap_or_else(|| with_metamethods(state, object, key))
}

/// `object[key] = value`, where the value is on top, and is popped. The key need not be rooted.
#[inline(always)]
fn set(state: State, object: Value, key: Value) {
    #[inline(never)]
    fn with_metamethods(state: State, object: Value, key: Value) {
        state.run(|vm| vm.set_index(object, key, state.value(-1)));
        state.discard(1);
    }
    match object.as_table().filter(|table| table.lacks_metamethod(Event::NewIndex)) {
        Some(table) => raw_set(state, table, key),
        None => with_metamethods(state, object, key),
    }
}

/// Like [`set`], with no metamethods.
#[inline(always)]
fn raw_set(state: State, table: Table, key: Value) {
    /// The first error is dropped: the second attempt raises it again, on the right thread.
    #[cold]
    fn again(state: State, table: Table, key: Value, value: Value) {
        state.attempt(|vm| vm.push(key));
        state.allocate(|vm| vm.raw_set(table, key, value));
        state.discard(1);
    }
    let value = state.value(-1);
    if state.with_vm(|vm| vm.raw_set(table, key, value)).is_err() {
        again(state, table, key, value);
    }
    state.discard(1);
}

#[inline]
pub extern "C-unwind" fn lua_getglobal(state: State, name: Text) -> c_int {
    let key = state.string(name);
    state.push_typed(get(state, state.with_vm(|vm| vm.globals()), key.into()))
}

#[inline]
pub extern "C-unwind" fn lua_gettable(state: State, index: c_int) -> c_int {
    state.replace_last(1, get(state, state.value(index), state.value(-1)))
}

#[inline]
pub extern "C-unwind" fn lua_getfield(state: State, index: c_int, name: Text) -> c_int {
    let key = state.string(name);
    state.push_typed(get(state, state.value(index), key.into()))
}

#[inline]
pub extern "C-unwind" fn lua_geti(state: State, index: c_int, key: i64) -> c_int {
    state.push_typed(get(state, state.value(index), key.into()))
}

#[inline]
pub extern "C-unwind" fn lua_rawget(state: State, index: c_int) -> c_int {
    state.replace_last(1, state.table(index).get(state.value(-1)))
}

#[inline]
pub extern "C-unwind" fn lua_rawgeti(state: State, index: c_int, key: i64) -> c_int {
    state.push_typed(state.table(index).get_integer(key))
}

#[inline]
pub extern "C-unwind" fn lua_rawgetp(state: State, index: c_int, key: *mut c_void) -> c_int {
    state.push_typed(state.table(index).get(Value::light_userdata(key)))
}

#[inline]
pub extern "C-unwind" fn lua_setglobal(state: State, name: Text) {
    let key = state.string(name);
    set(state, state.with_vm(|vm| vm.globals()), key.into());
}

#[inline]
pub extern "C-unwind" fn lua_settable(state: State, index: c_int) {
    set(state, state.value(index), state.value(-2));
    state.discard(1);
}

#[inline]
pub extern "C-unwind" fn lua_setfield(state: State, index: c_int, name: Text) {
    let key = state.string(name);
    set(state, state.value(index), key.into());
}

#[inline]
pub extern "C-unwind" fn lua_seti(state: State, index: c_int, key: i64) {
    set(state, state.value(index), key.into());
}

#[inline]
pub extern "C-unwind" fn lua_rawset(state: State, index: c_int) {
    raw_set(state, state.table(index), state.value(-2));
    state.discard(1);
}

#[inline]
pub extern "C-unwind" fn lua_rawseti(state: State, index: c_int, key: i64) {
    raw_set(state, state.table(index), key.into());
}

#[inline]
pub extern "C-unwind" fn lua_rawsetp(state: State, index: c_int, key: *mut c_void) {
    raw_set(state, state.table(index), Value::light_userdata(key));
}

#[inline]
pub extern "C-unwind" fn lua_next(state: State, index: c_int) -> c_int {
    let (table, key) = (state.table(index), state.value(-1));
    match state.with_vm(|vm| vm.next_entry(table, key)) {
        Ok(Some((key, value))) => {
            state.set(-1, key);
            state.push(value);
            1
        }
        Ok(None) => {
            state.discard(1);
            0
        }
        Err(_) => state.fail(|vm| vm.runtime_error("invalid key to 'next'")),
    }
}

#[inline]
pub extern "C-unwind" fn lua_getmetatable(state: State, index: c_int) -> c_int {
    let value = state.value(index);
    let Some(metatable) = state.with_vm(|vm| vm.metatable_of(value)) else { return 0 };
    state.push(metatable);
    1
}

#[inline]
pub extern "C-unwind" fn lua_setmetatable(state: State, index: c_int) -> c_int {
    let (value, metatable) = (state.value(index), state.pop());
    require!(metatable.is_nil() || metatable.as_table().is_some(), "table expected");
    if let Some(table) = value.as_table().filter(|table| table.is_frozen()) {
        state.attempt(|vm| vm.check_not_frozen(table));
    }
    state.with_vm(|vm| vm.set_metatable(value, metatable.as_table()));
    1
}

#[inline(always)]
fn full_userdata(state: State, index: c_int) -> Userdata {
    state.value(index).as_userdata().unwrap_or_else(|| misuse("full userdata expected"))
}

#[inline]
pub extern "C-unwind" fn lua_getiuservalue(state: State, index: c_int, number: c_int) -> c_int {
    let Some(value) = full_userdata(state, index).user_value((number as usize).wrapping_sub(1)) else {
        state.push(Value::NIL);
        return TYPE_NONE;
    };
    state.push_typed(value)
}

#[inline]
pub extern "C-unwind" fn lua_setiuservalue(state: State, index: c_int, number: c_int) -> c_int {
    let (userdata, value) = (full_userdata(state, index), state.pop());
    state.with_vm(|vm| vm.set_user_value(userdata, (number as usize).wrapping_sub(1), value)).into()
}
