//! Hooks written in C.

use super::debug::Activation;
use super::debug_record::{CallFields, DebugRecord, NarrowCall, WideCall};
use crate::state::State;
use crate::types::MIN_STACK;
use perilune_vm::debug::{Hook, HookEvent, HookFn};
use perilune_vm::{Result, Vm};
use std::ffi::c_int;

pub type HookFunction = extern "C-unwind" fn(State, DebugRecord);

/// One address, by which hooks that were set from C are known.
static CALL_C_HOOK: HookFn = call_hook;

fn call_hook(vm: &mut Vm, event: HookEvent, function: usize) -> Result<()> {
    let call = if vm.dialect().debug_record_is_wide { call_with::<WideCall> } else { call_with::<NarrowCall> };
    call(vm, event, function)
}

fn call_with<C: CallFields>(vm: &mut Vm, event: HookEvent, function: usize) -> Result<()> {
    vm.reserve(MIN_STACK)?;
    let state = State::current(vm);
    let mut activation = Activation::<C>::of_event(event, state.thread().index_of(state.thread().base()));
    // SAFETY: `lua_sethook` stored a `lua_Hook`, and these are its arguments.
    unsafe { state.call_with_room(vm, MIN_STACK, function, [&raw mut activation as usize, 0]) }.map(drop)
}

/// Stands for a hook that was not set from C, so that a debugger can save it, chain to it and put it back.
extern "C-unwind" fn inner_hook(state: State, record: DebugRecord) {
    if let Some(hook) = state.host().inner_hook.get() {
        let event = record.event(state);
        state.run(|vm| (hook.function)(vm, event, hook.data));
    }
}

static INNER_HOOK: HookFunction = inner_hook;

/// Allocates nothing, so a signal handler may call it.
#[inline]
pub extern "C-unwind" fn lua_sethook(state: State, function: Option<HookFunction>, mask: c_int, count: c_int) {
    let mask = mask as u8;
    let hook = function.and_then(|function| {
        if std::ptr::fn_addr_eq(function, INNER_HOOK) {
            state.host().inner_hook.get().map(|inner| Hook { mask, count, ..inner })
        } else {
            Some(Hook { function: CALL_C_HOOK, data: function as usize, mask, count })
        }
    });
    state.thread().set_hook(&state.host().vm().interrupts(), hook);
}

#[inline]
pub extern "C-unwind" fn lua_gethook(state: State) -> usize {
    match state.thread().hook() {
        None => 0,
        Some(hook) if std::ptr::fn_addr_eq(hook.function, CALL_C_HOOK) => hook.data,
        inner => {
            state.host().inner_hook.set(inner);
            INNER_HOOK as usize
        }
    }
}

#[inline]
pub extern "C-unwind" fn lua_gethookmask(state: State) -> c_int {
    state.thread().hook().map_or(0, |hook| hook.mask.into())
}

#[inline]
pub extern "C-unwind" fn lua_gethookcount(state: State) -> c_int {
    state.thread().hook().map_or(0, |hook| hook.count)
}
