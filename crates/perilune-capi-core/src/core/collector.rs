//! `lua_gc`.

use crate::state::State;
use perilune_bytecode::dialect::CollectorTuning;
use perilune_stdlib::base::gc::{Answer, Request, serve};
use perilune_stdlib::base::gc_parameters::Parameter;
use perilune_vm::GcMode;
use std::ffi::c_int;

const COUNT: c_int = 3;
const COUNT_REMAINDER: c_int = 4;

/// The numbers of the two modes' options, which also stand for a previous mode.
fn mode_codes(tuning: CollectorTuning) -> [c_int; 2] {
    if tuning == CollectorTuning::ByOptions { [10, 11] } else { [7, 8] }
}

fn request(tuning: CollectorTuning, option: c_int, size: isize, second: c_int, third: c_int) -> Option<Request> {
    use CollectorTuning::*;
    let first = size as c_int;
    Some(match (tuning, option) {
        (_, 0) => Request::Stop,
        (_, 1) => Request::Restart,
        (_, 2) => Request::Collect,
        (_, COUNT | COUNT_REMAINDER) => Request::Count,
        (ByOptions, 5) => Request::Step { kibibytes: first },
        (ByOptions, 6) => Request::SetPause(first),
        (ByOptions, 7) => Request::SetStepMultiplier(first),
        (ByOptions, 9) | (ByParameters, 6) => Request::IsRunning,
        (ByOptions, 10) => Request::Generational { minor_multiplier: first, major_multiplier: second },
        (ByOptions, 11) => Request::Incremental { pause: first, step_multiplier: second, step_size: third },
        (ByParameters, 5) => Request::StepOfBytes(size as i64),
        (ByParameters, 7) => Request::GENERATIONAL,
        (ByParameters, 8) => Request::INCREMENTAL,
        (ByParameters, 9) => Request::Parameter(Parameter::NAMED.get(usize::try_from(first).ok()?)?.1, second),
        (_, 12) => Request::SetStepQuantum(first.into()),
        _ => return None,
    })
}

/// Variadic in C. Both ABIs pass such integers in the registers of named ones, and an option reads only its own.
#[inline]
pub extern "C-unwind" fn lua_gc(state: State, option: c_int, first: isize, second: c_int, third: c_int) -> c_int {
    let tuning = state.with_vm(|vm| vm.dialect().collector_tuning);
    let Some(request) = request(tuning, option, first, second, third) else { return -1 };
    let answer = state.attempt(|vm| {
        let answer = serve(vm, request);
        vm.leave_if_closed()?;
        vm.raise_deferred_error().map(|()| answer)
    });
    match answer {
        None => -1,
        Some(Answer::Integer(integer)) => integer as c_int,
        Some(Answer::Boolean(boolean)) => boolean.into(),
        Some(Answer::Bytes(bytes)) => (if option == COUNT { bytes / 1024 } else { bytes % 1024 }) as c_int,
        Some(Answer::PreviousMode(GcMode::Generational)) => mode_codes(tuning)[0],
        Some(Answer::PreviousMode(GcMode::Incremental)) => mode_codes(tuning)[1],
    }
}
