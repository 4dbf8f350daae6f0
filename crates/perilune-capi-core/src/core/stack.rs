//! Moving values about the stack.

use crate::state::State;
use crate::types::REGISTRY_INDEX;
use perilune_vm::stack::{MAX_COMPILED_EXTENT, MAX_STACK, Slot};
use perilune_vm::{Value, Vm};
use std::ffi::c_int;

#[inline]
pub extern "C-unwind" fn lua_absindex(state: State, index: c_int) -> c_int {
    if index > 0 || index <= REGISTRY_INDEX { index } else { state.height() as c_int + 1 + index }
}

#[inline]
pub extern "C-unwind" fn lua_gettop(state: State) -> c_int {
    state.height() as c_int
}

#[inline]
pub extern "C-unwind" fn lua_settop(state: State, index: c_int) {
    let thread = state.thread();
    let top = if index >= 0 {
        thread.base() + index as usize
    } else {
        state.require_values(!index);
        thread.top() - !index as usize
    };
    if top > thread.top() {
        raise_top(state, top - thread.top());
    } else if thread.has_variable_to_close(top) {
        close_down_to(state, top - thread.base());
    } else {
        thread.set_top(top);
    }
}

#[inline(never)]
extern "C-unwind" fn raise_top(state: State, count: usize) {
    require!(state.has_room_for(count), "new top too large");
    let thread = state.thread();
    if !thread.reaches(thread.top() + count) {
        state.allocate(|vm| vm.reserve(count));
    }
    thread.top().clear_until(thread.top() + count);
    thread.set_top(thread.top() + count);
}

#[cold]
#[inline(never)]
extern "C-unwind" fn close_down_to(state: State, height: usize) {
    state.run(|vm| {
        vm.close_variables(vm.thread().base() + height)?;
        vm.set_height(height)
    });
}

#[inline]
pub extern "C-unwind" fn lua_pushvalue(state: State, index: c_int) {
    state.push(state.value(index));
}

#[inline]
pub extern "C-unwind" fn lua_rotate(state: State, index: c_int, places: c_int) {
    let (first, end) = (state.slot(index), state.thread().top());
    require!(places.unsigned_abs() as usize <= end - first, "invalid rotation");
    require!(!state.thread().has_variable_to_close(first), "a to-be-closed slot is moved");
    let split = if places >= 0 { end - places as usize } else { first + places.unsigned_abs() as usize };
    if places == -1 {
        let moved = first.get();
        first.copy_down_from(split, end - split);
        (end - 1).set(moved);
    } else if places == 1 {
        let mut carried = split.get();
        for slot in (0..end - first).map(|offset| first + offset) {
            let displaced = slot.get();
            slot.set(carried);
            carried = displaced;
        }
    } else {
        reverse(first, split);
        reverse(split, end);
        reverse(first, end);
    }
}

fn reverse(start: Slot, end: Slot) {
    for offset in 0..(end - start) / 2 {
        let (low, high) = (start + offset, end - (offset + 1));
        let value = low.get();
        low.set(high.get());
        high.set(value);
    }
}

#[inline]
pub extern "C-unwind" fn lua_copy(state: State, from: c_int, to: c_int) {
    state.set(to, state.value(from));
}

#[inline]
pub extern "C-unwind" fn lua_checkstack(state: State, count: c_int) -> c_int {
    require!(count >= 0, "negative count");
    let (thread, count) = (state.thread(), count.max(0) as usize);
    // A collection leaves at least this much room, so a smaller request needs no record.
    let granted = (count <= MAX_COMPILED_EXTENT && thread.reaches(thread.top() + count)) || reserve(state, count);
    if granted {
        state.extend_room(count);
    }
    granted.into()
}

#[inline(never)]
fn reserve(state: State, count: usize) -> bool {
    let reserve = if count <= MAX_COMPILED_EXTENT { Vm::try_reserve } else { Vm::try_reserve_for_good };
    let is_within_limit = state.thread().index_of(state.thread().top()) as usize + count <= MAX_STACK;
    state.enter(|vm| {
        reserve(vm, count)
            || (is_within_limit && {
                vm.collect_without_finalizers();
                reserve(vm, count)
            })
    })
}

#[inline]
pub extern "C-unwind" fn lua_xmove(from: State, to: State, count: c_int) {
    from.require_values(count);
    require!(std::ptr::eq(from.host(), to.host()), "values are moved between independent states");
    require!(from == to || to.has_room_for(count as usize), "stack overflow (lua_checkstack is missing)");
    if !from.with_vm(|vm| vm.move_values(from.thread(), to.thread(), count as usize)) {
        from.fail(Vm::memory_error);
    }
}

#[inline]
pub extern "C-unwind" fn lua_toclose(state: State, index: c_int) {
    let slot = state.slot(index);
    require!(!state.thread().has_variable_to_close(slot), "the slot is not above the last to-be-closed one");
    state.attempt(|vm| vm.mark_to_close(slot));
}

#[inline]
pub extern "C-unwind" fn lua_closeslot(state: State, index: c_int) {
    let slot = state.slot(index);
    require!(!state.thread().has_variable_to_close(slot + 1), "the slot is not the last to-be-closed one");
    state.run(|vm| vm.close_variables(slot));
    state.set(index, Value::NIL);
}
