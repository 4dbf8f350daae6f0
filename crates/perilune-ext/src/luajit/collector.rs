//! `collectgarbage`, which gives back its parameters as they were set, and counts inside a finalizer.

use super::run_original;
use perilune_stdlib::base::gc::{Request, serve};
use perilune_vm::{NativeInfo, Result, Vm};
use std::cell::Cell;

pub static FUNCTIONS: [(&str, NativeInfo); 2] = [
    ("collectgarbage", NativeInfo::new(collectgarbage)),
    ("gcinfo", NativeInfo::new(|vm| vm.give((vm.memory_used() / 1024) as i64))),
];

const DEFAULT_PERCENTAGE: i32 = 200;

/// The pause and the step multiplier, once they have been set.
#[derive(Default)]
struct Parameters([Cell<Option<i32>>; 2]);

/// Sets the pause or the multiplier, and tells the previous one.
pub fn exchange_parameter(vm: &mut Vm, is_multiplier: bool, value: i32) -> i32 {
    // The collector takes no more than this, and would wrap a greater one around.
    let taken = value.clamp(0, 1020);
    serve(vm, if is_multiplier { Request::SetStepMultiplier(taken) } else { Request::SetPause(taken) });
    vm.attachment::<Parameters>().0[usize::from(is_multiplier)].replace(Some(value)).unwrap_or(DEFAULT_PERCENTAGE)
}

fn collectgarbage(vm: &mut Vm) -> Result<usize> {
    let option = vm.optional(1, Vm::check_string)?;
    let value = vm.optional_integer(2, 0)? as i32;
    match option.as_ref().map(|option| option.bytes()) {
        Some(b"count") => vm.give(vm.memory_used() as f64 / 1024.0),
        Some(name @ (b"setpause" | b"setstepmul")) => {
            let previous = exchange_parameter(vm, name == b"setstepmul", value);
            vm.give(i64::from(previous))
        }
        _ => run_original(vm),
    }
}
