//! `collectgarbage`, and the requests that it shares with `lua_gc`.

use super::gc_parameters::{self, Parameter};
use perilune_bytecode::dialect::CollectorTuning;
use perilune_vm::{GcMode, Result, Value, Vm};

/// What a script or a host asks of the collector. A parameter of zero in a change of mode keeps its value.
#[derive(Clone, Copy, Debug)]
pub enum Request {
    Stop,
    Restart,
    Collect,
    Count,
    Step {
        kibibytes: i32,
    },
    /// A size that is not positive asks for a basic step.
    StepOfBytes(i64),
    SetPause(i32),
    SetStepMultiplier(i32),
    /// OpenResty's addition, in KiB.
    SetStepQuantum(i64),
    /// A negative value only reads it.
    Parameter(Parameter, i32),
    IsRunning,
    Generational {
        minor_multiplier: i32,
        major_multiplier: i32,
    },
    Incremental {
        pause: i32,
        step_multiplier: i32,
        step_size: i32,
    },
}

impl Request {
    pub const GENERATIONAL: Request = Request::Generational { minor_multiplier: 0, major_multiplier: 0 };
    pub const INCREMENTAL: Request = Request::Incremental { pause: 0, step_multiplier: 0, step_size: 0 };
}

#[derive(Clone, Copy, Debug)]
pub enum Answer {
    Integer(u32),
    Boolean(bool),
    Bytes(usize),
    PreviousMode(GcMode),
}

/// 5.4.8 keeps a quarter of a percentage in a byte, and scripts can read it back.
fn percentage(given: i32) -> u32 {
    u32::from((given / 4) as u8) * 4
}

fn byte(given: i32) -> u32 {
    (given as u8).into()
}

fn update(parameter: &mut u32, given: i32, stored: fn(i32) -> u32) {
    if given != 0 {
        *parameter = stored(given);
    }
}

/// Carries out a request, which is a safepoint. Inside a finalizer every request is refused.
pub fn serve(vm: &mut Vm, request: Request) -> Option<Answer> {
    if vm.is_finalizing() {
        return None;
    }
    let parameters = vm.collector.parameters();
    Some(match request {
        Request::Stop | Request::Restart => {
            vm.set_gc_running(matches!(request, Request::Restart));
            Answer::Integer(0)
        }
        Request::Collect => {
            vm.collect_garbage();
            Answer::Integer(0)
        }
        Request::Count => Answer::Bytes(vm.memory_used()),
        Request::Step { kibibytes } => Answer::Boolean(usize::try_from(kibibytes).is_ok_and(|size| vm.gc_step(size))),
        Request::StepOfBytes(..=0) => Answer::Boolean(vm.gc_step(0)),
        Request::StepOfBytes(bytes) => {
            let kibibytes = gc_parameters::owe(vm, bytes as u64).min(i32::MAX as u64);
            Answer::Boolean(kibibytes > 0 && vm.gc_step(kibibytes as usize))
        }
        Request::SetPause(pause) => Answer::Integer(std::mem::replace(&mut parameters.pause, percentage(pause))),
        Request::SetStepMultiplier(multiplier) => {
            Answer::Integer(std::mem::replace(&mut parameters.step_multiplier, percentage(multiplier)))
        }
        Request::SetStepQuantum(kibibytes) => Answer::Integer(parameters.set_step_quantum(kibibytes)),
        Request::Parameter(parameter, value) => Answer::Integer(gc_parameters::exchange(vm, parameter, value)),
        Request::IsRunning => Answer::Boolean(vm.collector.is_running()),
        Request::Generational { minor_multiplier, major_multiplier } => {
            update(&mut parameters.minor_multiplier, minor_multiplier, byte);
            update(&mut parameters.major_multiplier, major_multiplier, percentage);
            Answer::PreviousMode(vm.set_gc_mode(GcMode::Generational))
        }
        Request::Incremental { pause, step_multiplier, step_size } => {
            update(&mut parameters.pause, pause, percentage);
            update(&mut parameters.step_multiplier, step_multiplier, percentage);
            update(&mut parameters.step_size, step_size, byte);
            Answer::PreviousMode(vm.set_gc_mode(GcMode::Incremental))
        }
    })
}

fn parameter(vm: &mut Vm, position: usize) -> Result<i32> {
    vm.optional_integer(position, 0).map(|value| value as i32)
}

/// What `collectgarbage("step")` asks for with its second argument.
fn step_request(vm: &mut Vm) -> Result<Request> {
    let size = vm.optional_integer(2, 0)?;
    Ok(match vm.dialect().collector_tuning {
        CollectorTuning::ByOptions => Request::Step { kibibytes: size as i32 },
        CollectorTuning::ByParameters => Request::StepOfBytes(size),
    })
}

type ReadRequest = fn(&mut Vm) -> Result<Request>;

const SHARED: [(&str, ReadRequest); 7] = [
    ("collect", |_| Ok(Request::Collect)),
    ("count", |_| Ok(Request::Count)),
    ("step", step_request),
    ("stop", |_| Ok(Request::Stop)),
    ("restart", |_| Ok(Request::Restart)),
    ("isrunning", |_| Ok(Request::IsRunning)),
    ("setstepsize", |vm| vm.optional_integer(2, 0).map(Request::SetStepQuantum)),
];

const BY_PARAMETERS: [(&str, ReadRequest); 3] = [
    ("generational", |_| Ok(Request::GENERATIONAL)),
    ("incremental", |_| Ok(Request::INCREMENTAL)),
    ("param", |vm| {
        Ok(Request::Parameter(vm.check_option(2, None, &Parameter::NAMED)?, vm.optional_integer(3, -1)? as i32))
    }),
];

const BY_OPTIONS: [(&str, ReadRequest); 4] = [
    ("setpause", |vm| parameter(vm, 2).map(Request::SetPause)),
    ("setstepmul", |vm| parameter(vm, 2).map(Request::SetStepMultiplier)),
    ("generational", |vm| {
        Ok(Request::Generational { minor_multiplier: parameter(vm, 2)?, major_multiplier: parameter(vm, 3)? })
    }),
    ("incremental", |vm| {
        let (pause, step_multiplier, step_size) = (parameter(vm, 2)?, parameter(vm, 3)?, parameter(vm, 4)?);
        Ok(Request::Incremental { pause, step_multiplier, step_size })
    }),
];

/// What the arguments of `collectgarbage` ask for.
pub fn read_request(vm: &mut Vm) -> Result<Request> {
    let own: &[_] =
        if vm.dialect().collector_tuning == CollectorTuning::ByOptions { &BY_OPTIONS } else { &BY_PARAMETERS };
    vm.check_option(1, Some("collect"), SHARED.iter().chain(own))?(vm)
}

pub(super) fn collectgarbage(vm: &mut Vm) -> Result<usize> {
    let request = read_request(vm)?;
    match serve(vm, request) {
        None if matches!(request, Request::Parameter(..)) => vm.give(-1),
        answer => give_answer(vm, answer),
    }
}

/// Pushes what `collectgarbage` returns.
pub fn give_answer(vm: &mut Vm, answer: Option<Answer>) -> Result<usize> {
    // A finalizer may have been stopped.
    vm.poll_host()?;
    vm.raise_deferred_error()?;
    match answer {
        None => vm.give(Value::NIL),
        Some(Answer::Integer(integer)) => vm.give(i64::from(integer)),
        Some(Answer::Boolean(boolean)) => vm.give(boolean),
        Some(Answer::Bytes(bytes)) => vm.give(bytes as f64 / 1024.0),
        Some(Answer::PreviousMode(GcMode::Incremental)) => vm.give_string("incremental"),
        Some(Answer::PreviousMode(GcMode::Generational)) => vm.give_string("generational"),
    }
}
