//! `lua_gc`.

use crate::state::State;
use perilune_stdlib::base::gc::{Answer, Request, serve};
use perilune_vm::GcMode;
use std::ffi::c_int;

const COUNT: c_int = 3;
const COUNT_REMAINDER: c_int = 4;
const GENERATIONAL: c_int = 10;
const INCREMENTAL: c_int = 11;

/// Variadic in C. Both ABIs pass such integers in the registers of named ones, and an option reads only its own.
#[inline]
pub extern "C-unwind" fn lua_gc(state: State, option: c_int, first: c_int, second: c_int, third: c_int) -> c_int {
    let request = match option {
        0 => Request::Stop,
        1 => Request::Restart,
        2 => Request::Collect,
        COUNT | COUNT_REMAINDER => Request::Count,
        5 => Request::Step { kibibytes: first },
        6 => Request::SetPause(first),
        7 => Request::SetStepMultiplier(first),
        9 => Request::IsRunning,
        GENERATIONAL => Request::Generational { minor_multiplier: first, major_multiplier: second },
        INCREMENTAL => Request::Incremental { pause: first, step_multiplier: second, step_size: third },
        12 => Request::SetStepQuantum(first.into()),
        _ => return -1,
    };
    let answer = state.attempt(|vm| {
        let answer = serve(vm, request);
        vm.raise_deferred_error().map(|()| answer)
    });
    match answer {
        None => -1,
        Some(Answer::Integer(integer)) => integer as c_int,
        Some(Answer::Boolean(boolean)) => boolean.into(),
        Some(Answer::Bytes(bytes)) => (if option == COUNT { bytes / 1024 } else { bytes % 1024 }) as c_int,
        Some(Answer::PreviousMode(GcMode::Generational)) => GENERATIONAL,
        Some(Answer::PreviousMode(GcMode::Incremental)) => INCREMENTAL,
    }
}
