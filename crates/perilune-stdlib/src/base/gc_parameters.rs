//! The parameters of `collectgarbage("param")`. Scripts read them back as Lua 5.5 rounds them, and each one that is set
//! moves what is nearest to it in our own pace.

use perilune_vm::Vm;
use std::cell::Cell;

#[derive(Clone, Copy, Debug)]
pub enum Parameter {
    MinorMultiplier,
    MajorToMinor,
    MinorToMajor,
    Pause,
    StepMultiplier,
    StepSize,
}

impl Parameter {
    /// In the order of their numbers in the C API.
    pub const NAMED: [(&str, Parameter); 6] = [
        ("minormul", Parameter::MinorMultiplier),
        ("majorminor", Parameter::MajorToMinor),
        ("minormajor", Parameter::MinorToMajor),
        ("pause", Parameter::Pause),
        ("stepmul", Parameter::StepMultiplier),
        ("stepsize", Parameter::StepSize),
    ];
}

struct Values([Cell<u32>; Parameter::NAMED.len()]);

impl Default for Values {
    fn default() -> Values {
        Values([20, 50, 70, 250, 200, 9600].map(rounded).map(Cell::new))
    }
}

/// A percentage is kept in 128ths, to five significant bits.
fn rounded(percentage: u32) -> u32 {
    let parts = (u64::from(percentage) * 128).div_ceil(100).min(31 << 14);
    let dropped = parts.checked_ilog2().unwrap_or(0).saturating_sub(4);
    ((parts >> dropped << dropped) * 100 / 128) as u32
}

/// Gives a parameter's value, and replaces it unless `given` is negative.
pub(super) fn exchange(vm: &mut Vm, parameter: Parameter, given: i32) -> u32 {
    let cell = &vm.attachment::<Values>().0[parameter as usize];
    let Ok(value) = u32::try_from(given).map(rounded) else { return cell.get() };
    let pace = vm.collector.parameters();
    match parameter {
        Parameter::MinorMultiplier => pace.minor_multiplier = value,
        // A major collection is always followed by minor ones.
        Parameter::MajorToMinor => {}
        Parameter::MinorToMajor => pace.major_multiplier = value,
        Parameter::Pause => pace.pause = value,
        // Zero asks for a whole cycle in each step. Otherwise the default is to match ours.
        Parameter::StepMultiplier => pace.step_multiplier = if value == 0 { u32::MAX } else { value / 2 },
        Parameter::StepSize => pace.step_size = value.max(1).ilog2(),
    }
    cell.replace(value)
}

/// Bytes of steps that have been asked for, and were too few for a step.
#[derive(Default)]
struct Owed(Cell<u64>);

/// Adds to them, and takes away the whole kibibytes.
pub(super) fn owe(vm: &mut Vm, bytes: u64) -> u64 {
    let owed = &vm.attachment::<Owed>().0;
    let total = owed.get() + bytes;
    owed.set(total % 1024);
    total / 1024
}
