//! References: integer keys of a table. The free ones form a list, in which each holds the next, or zero.

use crate::state::State;
use perilune_vm::Value;
use std::ffi::c_int;

const NIL_REFERENCE: c_int = -1;

#[inline]
pub extern "C-unwind" fn luaL_ref(state: State, index: c_int) -> c_int {
    let (table, value) = (state.table(index), state.value(-1));
    if value.is_nil() {
        state.discard(1);
        return NIL_REFERENCE;
    }
    let reference = state.allocate(|vm| {
        let first_free = table.get_integer(vm.dialect().free_list_key).as_integer().unwrap_or(0);
        let next_free = if first_free == 0 { Value::from(0) } else { table.get_integer(first_free) };
        vm.raw_set_integer(table, vm.dialect().free_list_key, next_free)?;
        let reference = if first_free == 0 { table.length() + 1 } else { first_free };
        vm.raw_set_integer(table, reference, value).map(|()| reference)
    });
    state.discard(1);
    reference as c_int
}

#[inline]
pub extern "C-unwind" fn luaL_unref(state: State, index: c_int, reference: c_int) {
    if reference >= 0 {
        let (table, reference) = (state.table(index), i64::from(reference));
        state.allocate(|vm| {
            vm.raw_set_integer(table, reference, table.get_integer(vm.dialect().free_list_key))?;
            vm.raw_set_integer(table, vm.dialect().free_list_key, reference.into())
        });
    }
}
