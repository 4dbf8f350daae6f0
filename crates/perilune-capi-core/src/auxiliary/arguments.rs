//! Checking a C function's arguments. Unlike a native's, they may be named by any index.

use crate::core::read::{hand_over, lua_tolstring, lua_type, terminated_string, type_name};
use crate::core::stack::lua_checkstack;
use crate::state::State;
use crate::types::{List, Out, Text};
use perilune_vm::Held;
use std::ffi::{c_char, c_int};

#[cold]
#[inline(never)]
fn argument_error(state: State, index: c_int, pieces: &[&[u8]]) -> ! {
    // A negative index survives the cast, and is reported as it is.
    state.fail(|vm| vm.argument_error(index as usize, pieces.concat()))
}

#[cold]
#[inline(never)]
pub fn type_error(state: State, index: c_int, expected: &[u8]) -> ! {
    let found =
        state.get(index).map_or(Held::text("no value"), |value| state.with_vm(|vm| vm.argument_type_name(value)));
    argument_error(state, index, &[expected, b" expected, got ", &found])
}

#[inline]
pub extern "C-unwind" fn luaL_argerror(state: State, index: c_int, complaint: Text) -> ! {
    argument_error(state, index, &[complaint.optional().unwrap_or(b"(null)")])
}

#[inline]
pub extern "C-unwind" fn luaL_typeerror(state: State, index: c_int, expected: Text) -> ! {
    type_error(state, index, expected.bytes())
}

#[inline]
pub extern "C-unwind" fn luaL_checkany(state: State, index: c_int) {
    if state.get(index).is_none() {
        argument_error(state, index, &[b"value expected"]);
    }
}

#[inline]
pub extern "C-unwind" fn luaL_checktype(state: State, index: c_int, code: c_int) {
    if lua_type(state, index) != code {
        type_error(state, index, type_name(code).to_bytes());
    }
}

#[inline]
pub extern "C-unwind" fn luaL_checknumber(state: State, index: c_int) -> f64 {
    state.value(index).as_number().map_or_else(|| convert_to_float(state, index), |number| number.to_float())
}

#[inline(never)]
extern "C-unwind" fn convert_to_float(state: State, index: c_int) -> f64 {
    state.value(index).to_number().unwrap_or_else(|| type_error(state, index, b"number")).to_float()
}

#[inline]
pub extern "C-unwind" fn luaL_optnumber(state: State, index: c_int, default: f64) -> f64 {
    if state.value(index).is_nil() { default } else { luaL_checknumber(state, index) }
}

#[inline]
pub extern "C-unwind" fn luaL_checkinteger(state: State, index: c_int) -> i64 {
    state.value(index).as_integer().unwrap_or_else(|| convert_to_integer(state, index))
}

#[inline(never)]
extern "C-unwind" fn convert_to_integer(state: State, index: c_int) -> i64 {
    let number = state.value(index).to_number().unwrap_or_else(|| type_error(state, index, b"number"));
    number.to_integer().unwrap_or_else(|| argument_error(state, index, &[b"number has no integer representation"]))
}

#[inline]
pub extern "C-unwind" fn luaL_optinteger(state: State, index: c_int, default: i64) -> i64 {
    if state.value(index).is_nil() { default } else { luaL_checkinteger(state, index) }
}

#[inline]
pub extern "C-unwind" fn luaL_checklstring(state: State, index: c_int, length: Out<usize>) -> *const c_char {
    match terminated_string(state, index) {
        Some(string) => hand_over(string, length),
        None if state.value(index).is_text() => lua_tolstring(state, index, length),
        None => type_error(state, index, b"string"),
    }
}

#[inline]
pub extern "C-unwind" fn luaL_optlstring(
    state: State,
    index: c_int,
    default: Text,
    length: Out<usize>,
) -> *const c_char {
    if !state.value(index).is_nil() {
        return luaL_checklstring(state, index, length);
    }
    length.set(default.bytes().len());
    default.pointer()
}

#[inline]
pub extern "C-unwind" fn luaL_checkoption(state: State, index: c_int, default: Text, options: List<Text>) -> c_int {
    let given;
    let name = match default.optional().filter(|_| state.value(index).is_nil()) {
        Some(default) => default,
        None => {
            luaL_checklstring(state, index, Out::UNWANTED);
            given = state.value(index);
            perilune_bytecode::before_nul(given.as_bytes().unwrap_or_default())
        }
    };
    let position = options.until(|option| option.pointer().is_null()).position(|option| option.bytes() == name);
    position.unwrap_or_else(|| argument_error(state, index, &[b"invalid option '", name, b"'"])) as c_int
}

#[inline]
pub extern "C-unwind" fn luaL_checkstack(state: State, count: c_int, purpose: Text) {
    if lua_checkstack(state, count) == 0 {
        state.fail(|vm| match purpose.optional() {
            Some(purpose) => vm.error([b"stack overflow (", purpose, b")"].concat()),
            None => vm.error("stack overflow"),
        });
    }
}
