//! Threads, resuming and yielding.

use super::call::report;
use crate::functions::continuation;
use crate::state::State;
use crate::types::{KFunction, OK, Out, status_code};
use perilune_vm::call::{Continuation, Resumed};
use perilune_vm::object::ThreadStatus;
use perilune_vm::{Failure, Status, Vm};
use std::ffi::c_int;

#[inline]
pub extern "C-unwind" fn lua_newthread(state: State) -> State {
    let thread = state.create(Vm::new_thread);
    state.with_vm(|vm| State::of(vm, thread))
}

/// The state counts nested calls by itself, so it has no use for the resuming thread.
#[inline]
pub extern "C-unwind" fn lua_resume(
    state: State,
    _from: Option<State>,
    arguments: c_int,
    results: Out<c_int>,
) -> c_int {
    state.require_values(arguments);
    let (code, count) = match state.enter(|vm| vm.resume(state.thread(), arguments as usize)) {
        Resumed::Yielded(count) => (status_code(Status::Yield), count),
        Resumed::Returned(_) => (OK, state.height()),
        Resumed::Failed(status) => {
            state.attempt(Vm::leave_if_closed);
            (status_code(status), state.height())
        }
    };
    results.set(count as c_int);
    code
}

#[inline]
pub extern "C-unwind" fn lua_yieldk(state: State, count: c_int, context: isize, rest: Option<KFunction>) -> c_int {
    state.require_values(count);
    let (thread, count) = (state.thread(), count as usize);
    if !state.is_running() {
        state.fail(|vm| vm.runtime_error("attempt to yield from outside a coroutine"));
    }
    if state.with_vm(|vm| !vm.in_native_frame() && vm.yield_after_hook()) {
        require!(count == 0 && rest.is_none(), "a hook yields values, or has a continuation");
        return 0;
    }
    let rest = match rest {
        Some(rest) => Some(continuation(rest, context)),
        // The function's results will be whatever the resumer puts in place of the yielded values.
        None => thread.has_variable_to_close(thread.base()).then(|| Continuation {
            function: |vm, _, [kept, _]| vm.close_variables_and_return(vm.height().saturating_sub(kept)),
            data: [state.height() - count, 0],
        }),
    };
    state.throw(state.with_vm(|vm| vm.yield_values(count, rest)))
}

#[inline]
pub extern "C-unwind" fn lua_status(state: State) -> c_int {
    match state.thread().status() {
        ThreadStatus::Ok => OK,
        ThreadStatus::Yielded => status_code(Status::Yield),
        ThreadStatus::Failed(status) => status_code(status),
    }
}

#[inline]
pub extern "C-unwind" fn lua_isyieldable(state: State) -> c_int {
    state.thread().is_yieldable().into()
}

#[inline]
pub extern "C-unwind" fn lua_closethread(state: State, from: Option<State>) -> c_int {
    if from == Some(state) && state.with_vm(|vm| vm.dialect().coroutines_close_themselves) && state.is_running() {
        state.fail(Vm::close_running_thread);
    }
    reset(state).map_or_else(|failure| report(state, failure), |()| OK)
}

/// A host may reset a thread whose fiber it has destroyed, or whose system thread it has cancelled.
pub fn reset(state: State) -> Result<(), Failure> {
    state.with_vm(|vm| vm.abandon_calls(state.thread()));
    state.enter(|vm| vm.close_thread(state.thread()))
}

#[inline]
pub extern "C-unwind" fn lua_resetthread(state: State) -> c_int {
    lua_closethread(state, None)
}
