//! Calls and errors.

use crate::functions::continuation;
use crate::state::State;
use crate::types::{KFunction, OK, status_code, wanted_results};
use perilune_vm::call::Handler;
use perilune_vm::object::ThreadStatus;
use perilune_vm::{Failure, Status, Vm};
use std::ffi::c_int;

#[inline(always)]
fn require_call(state: State, arguments: c_int, results: c_int) {
    require!(arguments >= 0 && results >= -1, "negative count");
    state.require_values(arguments + 1);
    require!(state.thread().status() == ThreadStatus::Ok, "a call on a suspended or dead thread");
    require!(state.has_room_for((results - arguments - 1).max(0) as usize), "the results overflow the stack");
}

/// A continuation counts only where a yield could reach it.
#[inline(always)]
fn can_continue(state: State) -> bool {
    state.is_running() && state.thread().is_yieldable() && state.with_vm(|vm| vm.in_native_frame())
}

#[inline(always)]
pub extern "C-unwind" fn lua_callk(
    state: State,
    arguments: c_int,
    results: c_int,
    context: isize,
    rest: Option<KFunction>,
) {
    require_call(state, arguments, results);
    let (arguments, wanted) = (arguments as usize, wanted_results(results));
    match rest {
        Some(rest) => call_with_rest(state, arguments, wanted, rest, context),
        None => call(state, arguments, wanted),
    }
    state.extend_room(0);
}

#[inline(always)]
fn call(state: State, arguments: usize, wanted: Option<usize>) {
    state.run_consuming(arguments + 1, move |vm| vm.call(arguments, wanted));
}

/// Kept apart, so that a plain call saves few registers.
#[inline(never)]
fn call_with_rest(state: State, arguments: usize, wanted: Option<usize>, rest: KFunction, context: isize) {
    if !can_continue(state) {
        return call(state, arguments, wanted);
    }
    state.run(|vm| vm.call_yieldable(arguments, wanted, continuation(rest, context)));
}

#[inline]
pub extern "C-unwind" fn lua_pcallk(
    state: State,
    arguments: c_int,
    results: c_int,
    handler: c_int,
    context: isize,
    rest: Option<KFunction>,
) -> c_int {
    require_call(state, arguments, results);
    let (arguments, wanted) = (arguments as usize, wanted_results(results));
    let handler = match handler {
        0 => Handler::None,
        index => Handler::At(state.slot(index) - state.thread().base() + 1),
    };
    let call = |vm: &mut Vm| vm.protect_with(handler, arguments + 1, |vm| vm.call(arguments, wanted)).map(drop);
    let outcome = match rest.filter(|_| can_continue(state)) {
        Some(rest) => {
            state.run(|vm| vm.protected_call_yieldable(arguments, wanted, handler, continuation(rest, context)));
            Ok(())
        }
        None if state.with_vm(|vm| may_close_itself(vm, state)) => {
            state.enter(|vm| vm.call_on_idle_thread(vm.height() - arguments - 1, call))
        }
        None => state.enter(call),
    };
    state.extend_room(0);
    outcome.map_or_else(|failure| report(state, failure), |()| OK)
}

/// Whether a protected call on this thread is where it would end by closing itself.
#[inline]
fn may_close_itself(vm: &Vm, state: State) -> bool {
    vm.dialect().coroutines_close_themselves && !state.thread().has_frames() && state.thread() != vm.main_thread()
}

/// Pushes a caught error, and returns its code.
pub fn report(state: State, failure: Failure) -> c_int {
    // A thread that closes itself returns to none of its callers.
    if failure.status == Status::Abort && state.with_vm(|vm| vm.is_leaving_closed_thread()) {
        state.fail(Vm::resume_abort);
    }
    state.push(failure.value);
    status_code(failure.status)
}

#[inline]
pub extern "C-unwind" fn lua_error(state: State) -> ! {
    let error = state.value(-1);
    state.throw(state.with_vm(|vm| vm.raise(error)))
}
